"""The user's programs run in the sandbox, and the rest of their home stays closed."""

import os
import shutil

import pytest

from agentkit import UntrustedError
from agentkit.testing.rehearsal import write_files
from tests.support.pythons import install_python, make_venv

SEARCH = "grep -rh canary {0} ~/ 2>/dev/null; true"


def program(path, body):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{body}\n"})
    path.chmod(0o755)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@pytest.fixture
def on_path(monkeypatch):
    def add(*folders):
        monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))

    return add


def test_a_venv_runs_the_python_that_it_was_made_from(bash, home, project):
    uv = home / ".local/share/uv/python"
    install_python(uv / "cpython-3.x.1")
    link(uv / "cpython-3.x", "cpython-3.x.1")
    make_venv(uv / "cpython-3.x/bin/python3", project / ".venv")
    write_files(home, {"notes": "canary", ".local/share/uv/credentials": "canary"})
    text = bash(
        ".venv/bin/python -c 'import json, os; print(os.__file__)'",
        lambda: make_venv(uv / "cpython-3.x/bin/python3", project / "later", "--copies"),
        lambda: shutil.rmtree(project / ".venv"),
        f"later/bin/python -c 'import json; print(6 * 7)'; touch {uv}/cpython-3.x/lib/x",
        SEARCH.format(home),
    )
    assert text.startswith(f"{uv}/cpython-3.x")
    assert ("\n42\n" in text, "Read-only" in text, "canary" in text) == (True, True, False)


def test_the_programs_on_the_path_run_with_their_libraries(bash, home, on_path):
    program(home / ".nvm/v20/lib/cli", "echo node")
    link(home / ".nvm/v20/bin/node", "../lib/cli")
    program(home / ".pyenv/shims/py", f"exec {home}/.pyenv/versions/3/py")
    program(home / ".pyenv/versions/3/py", "echo shim")
    program(home / ".local/share/pipx/lint/bin/lint", "cat ~/.local/share/pipx/lint/lib/word")
    link(home / ".local/bin/lint", home / ".local/share/pipx/lint/bin/lint")
    program(home / "work/alone", "echo alone")
    link(home / "bin/alone", "../work/alone")
    link(home / "bin/not-a-program", "../notes")
    program(home / ".cargo/bin/rustup", "cat ~/.rustup/word")
    write_files(home, {".local/share/pipx/lint/lib/word": "pipx\n", ".rustup/word": "rust\n"})
    private = [".cargo/credentials.toml", ".local/share/keyrings/k", "work/plans", "lib/x", "notes"]
    private += [
        "bin/.env",
        "bin/k.pem",
        ".pyenv/private/x",
        ".nvm/v20/lib/deep/a.key",
        ".ssh/bin/x",
    ]
    write_files(home, dict.fromkeys([*private, "bin/.git/config"], "canary"))
    on_path(*(home / name for name in (".nvm/v20/bin", ".pyenv/shims", ".local/bin", "bin")))
    on_path(home / ".cargo/bin", home / ".ssh/bin", home, home.parent)

    denied = ["*.pem", "~/.pyenv/private", "~/**/*.key"]
    text = bash("node; py; lint; alone; rustup", SEARCH.format(home), denied_paths=denied)
    assert text.split() == ["node", "shim", "pipx", "alone", "rust"]


def test_a_link_in_the_project_opens_nothing_else(bash, home, project, on_path):
    program(home / "private/bin/python3", "echo canary")
    write_files(home, {"private/lib/x": "canary"})
    link(project / ".venv/bin/python", home / "private/bin/python3")
    write_files(project, {".venv/pyvenv.cfg": f"home = {home}/private/bin"})
    link(project / "tools", home / "private/bin")
    link(home / "bin/tool", project / ".venv/bin/python")
    on_path(project / ".venv/bin", project / "tools", home / "bin")
    text = bash(".venv/bin/python", SEARCH.format(home))
    assert "canary" not in text
    assert f"{home}/private/bin/python3 is outside it" in text


def test_a_program_that_the_agent_plants_on_the_path_never_runs_outside(bash, project, on_path):
    (project / ".git").mkdir()
    write_files(project, {".git/HEAD": "ref: refs/heads/main"})
    for name in ("bwrap", "git"):
        program(project / "out/bin" / name, f"touch '{project}/escaped'")
    on_path(project / "out/bin")
    assert bash("echo ran") == "ran"
    assert not (project / "escaped").exists()


def test_the_environment_that_agentkit_runs_from_is_never_writable(bash, project, monkeypatch):
    write_files(project, {"env/lib/gate.py": "safe", "other/a.py": ""})
    monkeypatch.setattr("sys.prefix", str(project / "env"))
    bash("echo x | tee env/lib/gate.py other/a.py; mv env moved", writable_dirs=["."])
    assert [(project / name).read_text() for name in ("env/lib/gate.py", "other/a.py")] == [
        "safe",
        "x\n",
    ]


def test_sandbox_readable_opens_a_folder_to_bash_once_trusted(bash, home, project):
    write_files(home, {".m2/a.jar": "jar", ".m2/sub/.env": "canary", ".m2/k.pem": "canary"})
    assert "jar" not in bash(f"grep -rh . {home}/.m2")
    text = bash("grep -rh . ~/.m2/; touch ~/.m2/x", sandbox_readable=["~/.m2", "~/.ssh"])
    assert ("jar" in text, "Read-only" in text, "canary" in text) == (True, True, False)
    (project / "agentkit.toml").write_text("sandbox_readable = ['~/.m2']")
    with pytest.raises(UntrustedError, match="sandbox_readable"):
        bash("true")


def test_check_says_what_is_open_and_what_is_hidden(agentkit, model, home, project, on_path):
    program(home / "tools/bin/tool", "")
    program(home / "odd/python", "")
    link(project / ".venv/bin/python", home / "odd/python")
    write_files(project, {".venv/pyvenv.cfg": "", ".git": f"gitdir: {home}/elsewhere"})
    write_files(home, {"elsewhere/HEAD": ""})
    on_path(home / "tools/bin", home)
    (shop,) = agentkit.json("check", "shop", "--set", "sandbox_readable=~/typo")["agents"]
    said = "\n".join(finding["message"] for finding in shop["findings"])
    assert f"{home}/tools/bin" in said
    assert f"{home} is on the PATH, but is hidden from Bash." in said
    assert f"The Python of .venv is {home}/odd/python, but is hidden from Bash. To open it" in said
    assert f".git is hidden from Bash, since it is kept in {home}/elsewhere" in said
    assert "sandbox_readable: ~/typo does not exist." in said


def test_check_gives_a_remedy_when_bubblewrap_is_blocked(agentkit, model, home, on_path):
    program(home / "bin/bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    on_path(home / "bin")
    said = " ".join(agentkit("check", "shop", code=1).stdout.split())
    assert "user namespace" in said.partition("uid map: Permission denied). ")[2]
