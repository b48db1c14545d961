"""A machine with installers and no agentkit, and the manual's commands to run on it."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

from tests.support.command import REPO
from tests.support.repository import git

PLACEHOLDER = "git+https://HOST/OWNER/agentkit"
_NOT_INHERITED = ("AGENTKIT_", "ANTHROPIC_", "CLAUDE", "GIT_", "OTEL_", "PIPX_", "PYTEST_")


class Index(ThreadingHTTPServer):
    """A package index that has nothing, and notes each name that it is asked for."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _IndexHandler)
        self.names = set()
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def our_names(self):
        return sorted(name for name in self.names if name.startswith("agentkit"))


class _IndexHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/simple/").strip("/")
        self.server.names.add(name)
        # After a 404 uv goes on to the usual index, and after a 400 it stops.
        self.send_response(400 if name.startswith("agentkit") else 404)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *args):
        pass


class Machine:
    """Runs shell commands. It has a clone of the working tree, whose origin is at `url`.

    Installers keep the developer's caches and indexes, and ask `index` for each name as well.
    """

    def __init__(self, root, index):
        self.root = root
        self.origin = root / "origin"
        self.clone = root / "my clone"
        self.project = root / "project"
        self.url = f"git+file://localhost{quote(str(self.origin))}"  # An older pip wants a host.
        self.env = _environment(root, index)
        self.project.mkdir()
        _link_programs(root / "programs")
        _commit_working_tree(self.origin)
        git(root, "clone", self.origin.as_uri(), self.clone)

    def run(self, script, *, cwd=None, code=0, stdin="", **variables):
        """Run a script, which must exit with `code`, and return all that it printed."""
        done = subprocess.run(
            ["bash", "-ec", script.replace(PLACEHOLDER, self.url)],
            cwd=cwd or self.project,
            env={**self.env, **variables},
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == code, f"{script}\n{done.stdout}"
        return done.stdout

    def put_first_on_path(self, folder):
        self.env["PATH"] = f"{folder}{os.pathsep}{self.env['PATH']}"

    @property
    def python(self):
        """The Python of the installed agentkit."""
        return Path(shutil.which("agentkit", path=self.env["PATH"])).resolve().with_name("python")


class Route:
    """One way to install: a section of docs/install.md, whose comments name its steps."""

    def __init__(self, machine, heading):
        self.machine = machine
        self.is_from_clone = heading.endswith("from a clone")
        (block,) = shell_blocks(REPO / "docs/install.md", heading)
        self._preamble, *parts = re.split(r"^# (.*)\n", block, flags=re.MULTILINE)
        self._steps = dict(zip(parts[::2], parts[1::2], strict=True))
        self._folder = machine.clone if self.is_from_clone else machine.root
        machine.put_first_on_path(self._folder / ".venv/bin")

    def do(self, step):
        self.machine.run(self._preamble + self._steps[step], cwd=self._folder)


def shell_blocks(page, heading):
    """The `sh` examples between a heading and the next."""
    text = page.read_text()
    start = re.search(rf"^#+ {re.escape(heading)}\n", text, re.MULTILINE).end()
    section = re.split(r"^##+ ", text[start:], flags=re.MULTILINE)[0]
    return re.findall(r"^```sh\n(.*?)^```", section, re.DOTALL | re.MULTILINE)


def _environment(root, index):
    env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    for name in ("VIRTUAL_ENV", "PYTHONPATH", "UV_PYTHON"):
        env.pop(name, None)
    folders = {
        "AGENTKIT_HOME": "agentkit-home",
        "PIPX_BIN_DIR": "bin",
        "PIPX_COMPLETION_DIR": "completions",
        "PIPX_HOME": "pipx",
        "PIPX_MAN_DIR": "man",
        "PIPX_SHARED_LIBS": "pipx-shared",
        "UV_TOOL_BIN_DIR": "bin",
        "UV_TOOL_DIR": "uv-tools",
    }
    for name, folder in folders.items():
        env[name] = str(root / folder)
    env["PATH"] = os.pathsep.join([str(root / "bin"), str(root / "programs"), os.defpath])
    env["UV_INDEX"] = f"{index.url} {env.get('UV_INDEX', '')}".strip()
    env["PIP_EXTRA_INDEX_URL"] = f"{index.url} {env.get('PIP_EXTRA_INDEX_URL', '')}".strip()
    env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    env["LC_ALL"] = "C.UTF-8"
    return env


def _link_programs(folder):
    """Only these, since the folder that they come from has the developer's own agentkit too."""
    scripts = Path(sysconfig.get_path("scripts"))
    programs = {
        "git": shutil.which("git"),
        "pipx": scripts / "pipx",
        "python3": Path(sys.executable).resolve(),
        "uv": scripts / "uv",
    }
    folder.mkdir()
    for name, target in programs.items():
        (folder / name).symlink_to(target)


def _commit_working_tree(folder):
    """Make a repository of the files as they are now, committed or not, less the tests."""
    listed = git(REPO, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for path in map(Path, listed.split("\0")):
        if (REPO / path).is_file() and "tests" not in path.parts:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPO / path, folder / path)
    git(folder, "init", "-b", "main")
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Start")
