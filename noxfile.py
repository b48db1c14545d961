"""`nox` runs every check. `nox -l` lists them, and `nox -s tests -- -k name` runs some tests."""

import os
import shutil
import sys
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
# Without bytecode, each of the tests' thousands of commands would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

PLUGINS = sorted(Path("plugins").glob("agentkit-*"))
SOURCES = ["src", *(f"{plugin}/src" for plugin in PLUGINS)]
NPM_PACKAGES = [
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@playwright/mcp@0.0.86",
]


def install_everything(session: nox.Session) -> None:
    session.install("-e", ".[dev]", *(arg for plugin in PLUGINS for arg in ("-e", f"./{plugin}")))


def has_npm() -> bool:
    """In CI it is taken to be there, so that its absence fails."""
    return bool(shutil.which("npm") or os.environ.get("CI"))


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


@nox.session(venv_backend="none")
def page(session: nox.Session) -> None:
    """Style and types of the web page's JavaScript, and that its libraries are as published."""
    if not has_npm():
        session.skip("needs npm")
    session.run("npm", "install", silent=True)
    session.run("node_modules/.bin/biome", "ci", "--error-on-warnings")
    session.run("node_modules/.bin/tsc")
    session.run(sys.executable, "scripts/vendor.py", "--check")


@nox.session(default=False)
def build(session: nox.Session) -> None:
    """Install in every way that the manual gives. `tests` tries a few of them."""
    install_everything(session)
    session.run("pytest", "-n", "2", "-m", "packaging", "tests/packaging", "--all-installs")


@nox.session
def tests(session: nox.Session) -> None:
    """The tests, on the real engine against a scripted model."""
    install_everything(session)
    if has_npm():
        session.run("npm", "install", external=True, silent=True)  # For axe.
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
    folders = [".[documents,otel]", "./benchmarks/counter", *(f"./{plugin}" for plugin in PLUGINS)]
    session.install(*folders, "llm", "llm-anthropic", "playwright", "pytest")
    session.run("python", "-m", "benchmarks.speed", *session.posargs)
    if not session.posargs:
        session.run("python", "-m", "benchmarks.growth")
        session.run("python", "-m", "benchmarks.sandbox")
        session.run("python", "-m", "benchmarks.page")


@nox.session(default=False)
def conformance(session: nox.Session) -> None:
    """The client scenarios of the MCP conformance suite. It needs Node 22."""
    install_everything(session)
    prefix = Path(session.virtualenv.location, "npm")
    suite = "@modelcontextprotocol/conformance@0.1.16"
    session.run("npm", "install", "--prefix", prefix, suite, external=True, silent=True)
    session.env["PATH"] = f"{os.environ['PATH']}{os.pathsep}{prefix}/node_modules/.bin"
    session.run("python", "-m", "benchmarks.conformance", *session.posargs)


@nox.session(default=False)
def live(session: nox.Session) -> None:
    """A look-up, a park, a file read and a review, by the configured provider. Costs cents."""
    install_everything(session)
    session.run("pytest", "-s", "-m", "live", "tests/test_live.py", *session.posargs)
