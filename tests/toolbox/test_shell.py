import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agentkit import Session
from agentkit.testing import call, rehearse
from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Plain, in_loop


class Shell(Plain):
    builtin_tools = ("Bash",)


@pytest.fixture
def bash(project, model):
    write_files(project, {"open.txt": "open", "payroll/a": "canary", "out/keep/k.pem": "canary"})

    @in_loop
    async def bash(*commands, timeout=20_000, **settings):
        settings = {"denied_paths": ["payroll/", "*.pem"], "writable_dirs": ["out"], **settings}
        async with Session.open(Shell, project=project, mode="autonomous", **settings) as session:
            results = [
                await session.call_tool("Bash", command=c, timeout=timeout) for c in commands
            ]
        return "\n".join(result.text for result in results)

    return bash


def test_the_file_scope_holds_for_reading(bash, home, project):
    write_files(home, {"notes": "canary"})
    write_files(project, {"../beside": "canary", ".env": "canary"})
    text = bash(f"grep -rh . . .. {home}; cat payroll/a /proc/*/root{home}/notes; ls -R .agentkit")
    assert "open" in text
    assert "canary" not in text
    assert "run.json" not in text


def test_the_file_scope_holds_for_writing(bash, project):
    bash("echo x | tee out/new new open.txt out/keep/k.pem; rm -rf out/keep")
    assert (project / "out/new").read_text() == "x\n"
    assert not (project / "new").exists()
    assert (project / "open.txt").read_text() == "open"
    assert (project / "out/keep/k.pem").read_text() == "canary"


def test_a_denied_file_cannot_be_moved_or_linked_into_view(bash):
    moves = "cd out; mv keep moved; ln keep/k.pem hard; cp keep/k.pem copy; umount keep/k.pem"
    assert "canary" not in bash(moves, "grep -rh . out", denied_paths=["out/keep/k.pem"])


def test_a_forbidden_path_that_a_command_makes_is_taken_away(bash, project):
    text = bash("echo x > agentkit.toml; mkdir -p .git/hooks; echo x > fine", writable_dirs=["."])
    assert "agentkit.toml may not be written, and was moved to .agentkit" in text
    assert [(project / name).exists() for name in ("agentkit.toml", ".git", "fine")] == [
        False,
        False,
        True,
    ]


def test_git_works_until_its_history_holds_a_denied_file(bash, project):
    def commit(path):
        for step in ("init -q", f"add {path}", "-c user.name=t -c user.email=t@t commit -qm first"):
            subprocess.run(["git", *step.split()], cwd=project, check=True)

    commit("open.txt")
    assert "Read-only" in (
        text := bash("git show HEAD:open.txt; echo; touch .git/x", writable_dirs=["."])
    )
    assert "open" in text.splitlines()
    commit("payroll")
    assert "canary" not in bash("git show HEAD:payroll/a")


def test_no_credential_is_in_the_environment(bash, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "not-even-a-known-secret")
    text = bash("env; cat /proc/*/environ | tr '\\0' '\\n'")
    assert "PATH=" in text
    assert "TOKEN" not in text
    assert "ANTHROPIC" not in text


def test_the_network_is_closed_but_for_listed_domains(bash, project):
    handler = partial(SimpleHTTPRequestHandler, directory=project)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        by_name, by_number = (
            f"http://{h}:{server.server_port}/open.txt" for h in ("localhost", "127.0.0.1")
        )
        assert "Exit code 7" in bash(f"curl -s {by_name}")
        text = bash(
            f"curl -s {by_name}",
            f"curl -s --proxytunnel {by_name}",
            f"curl -s {by_number}",
            f"curl -s --noproxy '*' {by_name}",
            sandbox_domains=["localhost"],
        )
        server.shutdown()
    assert text.split("\n")[:4] == [
        "open",
        "open",
        "The sandbox reaches only: localhost",
        "Exit code 7",
    ]


def test_a_command_is_stopped_at_its_time_limit(bash):
    assert bash("echo begun; sleep 600", timeout=1500) == "Stopped after 1.5 seconds.\nbegun"


def test_with_no_sandbox_bash_is_refused_unless_the_user_opts_out(bash, monkeypatch, tmp_path):
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "bubblewrap must be installed" in bash("echo ran")
    assert bash("echo ran", sandbox=False) == "ran"


@pytest.mark.parametrize(
    ("settings", "status"),
    [({}, "done"), ({"sandbox": False}, "parked"), ({"sandbox_domains": ["localhost"]}, "parked")],
)
def test_bash_asks_once_it_can_reach_beyond_the_sandbox(settings, status):
    run = rehearse(Shell, "Go.", script=[call("Bash", command="true"), "Done."], **settings)
    assert run.result.status == status
