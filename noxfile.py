"""`nox` runs every check. `nox -l` lists them, and `nox -s tests -- -k name` runs some tests."""

import os
import shutil
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
# Without bytecode, each of the tests' thousands of commands would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

PLUGINS = sorted(Path("plugins").glob("agentkit-*"))
SOURCES = ["src", *(f"{plugin}/src" for plugin in PLUGINS)]
NPM_PACKAGES = ["@modelcontextprotocol/server-everything@2026.8.31", "@playwright/mcp@0.0.86"]


def install_everything(session: nox.Session) -> None:
    session.install("-e", ".[dev]", *(arg for plugin in PLUGINS for arg in ("-e", f"./{plugin}")))


@nox.session
def lint(session: nox.Session) -> None:
    """Style and formatting."""
    session.install("ruff")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")


@nox.session
def types(session: nox.Session) -> None:
    """Strict type checking of the source."""
    install_everything(session)
    session.run("mypy", *SOURCES)


@nox.session
def layers(session: nox.Session) -> None:
    """Imports point down, and plugins keep to the public API."""
    install_everything(session)
    session.run("lint-imports", "--no-logo")


@nox.session(default=False)
def build(session: nox.Session) -> None:
    """Build the distributions, and use them from outside the checkout. `tests` does so too."""
    install_everything(session)
    session.run("pytest", "-n", "2", "-m", "packaging", "tests/test_packaging.py")


@nox.session
def tests(session: nox.Session) -> None:
    """The tests, on the real engine against a scripted model."""
    install_everything(session)
    if shutil.which("npm"):
        prefix = Path(session.virtualenv.location, "npm")
        session.run("npm", "install", "--prefix", prefix, *NPM_PACKAGES, external=True, silent=True)
        session.env["PATH"] = f"{os.environ['PATH']}{os.pathsep}{prefix}/node_modules/.bin"
    workers = str((os.cpu_count() or 1) + 1)
    session.run("pytest", "-n", workers, "--dist=worksteal", "-m", "not live", *session.posargs)


@nox.session(default=False)
def faults(session: nox.Session) -> None:
    """The fault harness in full. `tests` runs its first few seeds."""
    install_everything(session)
    session.run("pytest", "-n", "auto", "--all-faults", "tests/faults", *session.posargs)


@nox.session(default=False, reuse_venv=False)
def bench(session: nox.Session) -> None:
    """Speed beside a bare SDK script, the engine and llm, and growth with the size of the job."""
    session.env["UV_COMPILE_BYTECODE"] = "1"  # As pip does.
    folders = [".", "./benchmarks/counter", *(f"./{plugin}" for plugin in PLUGINS)]
    session.install(*folders, "llm", "llm-anthropic")
    session.run("python", "-m", "benchmarks.speed", *session.posargs)
    if not session.posargs:
        session.run("python", "-m", "benchmarks.growth")


@nox.session(default=False)
def live(session: nox.Session) -> None:
    """A look-up, a park, a file read and a review, by the configured provider. Costs cents."""
    install_everything(session)
    session.run("pytest", "-s", "-m", "live", "tests/test_live.py", *session.posargs)
