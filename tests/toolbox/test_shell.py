import os
import shutil
import signal
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agentkit.testing import call, rehearse
from agentkit.testing.rehearsal import write_files
from agentkit.toolbox.shell.bubblewrap import remedy
from tests.support.sessions import Shell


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
    ("files", "advice"),
    [
        (
            {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"},
            "profile bwrap /b/bwrap",
        ),
        ({"proc/sys/user/max_user_namespaces": "0\n"}, "sysctl -w user.max_user_namespaces="),
        ({"run/home/x": ""}, "agentkit's own sandbox"),
        ({".dockerenv": ""}, "seccomp=unconfined"),
        ({"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "0\n"}, "WSL 1"),
    ],
)
def test_each_way_of_blocking_bubblewrap_has_its_remedy(tmp_path, files, advice):
    write_files(tmp_path / "root", files)
    assert advice in remedy("/b/bwrap", tmp_path / "root")


@pytest.mark.parametrize("start", ["", "setsid"])
def test_without_a_sandbox_a_child_left_running_holds_nothing_up(bash, project, start):
    text = bash(f"{start} sleep 600 & echo $! > pid; sleep 0.2; echo started", sandbox=False)
    assert text == "started"
    if start:
        os.kill(int((project / "pid").read_text()), signal.SIGKILL)


def test_a_denied_file_that_appears_between_commands_is_hidden(bash, project):
    def add():
        write_files(project, {"new/deep/k.pem": "canary", "out/.env": "canary", "new/a": "fresh"})
        (project / "out/keep").rename(project / "out/moved")

    def flood():
        """More notices than the kernel queues, so that the last are lost."""
        for number in range(20_000):
            os.utime(project / ("open.txt", "new/a")[number % 2])
        write_files(project, {"out/moved/later.pem": "canary", "out/moved/b": "later"})

    text = bash("true", add, "grep -rh . .", flood, "grep -rh . .")
    assert (text.count("fresh"), text.count("later\n"), "canary" in text) == (2, 1, False)
    assert (project / "out/.env").exists()


def test_ten_thousand_denied_files_are_hidden(bash, project):
    write_files(project, {f"out/{n // 20}/{n}.csv": "canary" for n in range(10_000)})
    text = bash(
        "echo hi > out/7/new; cat out/7/* /proc/1/cwd/out/7/* 2>/dev/null; mv out/7 out/x",
        "cat payroll/a; echo x > out/7/140.csv; exit 3",
        denied_paths=["*.csv", "payroll/"],
        writable_dirs=["."],
    )
    assert ("hi" in text.splitlines(), "canary" in text, "Exit code 3" in text) == (
        True,
        False,
        True,
    )
    assert (project / "out/7/140.csv").read_text() == "canary"


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("cat payroll/../out/keep/k.pem", "out/keep/k.pem is a denied path"),
        ("touch new", "only the folders in writable_dirs"),
        (
            "cat /srv/data/x",
            "/srv/data/x is outside it. The person can list its folder in sandbox_",
        ),
        ("./link", "/srv/tool is outside it"),
        ("git status", "once sandbox_readable lists it"),
        ("cat missing.txt", None),
    ],
)
def test_the_model_is_told_what_was_hidden_and_which_setting_opens_it(bash, project, command, hint):
    (project / "link").symlink_to("/srv/tool")
    said = bash(command).partition("Sandbox: ")[2]
    assert hint in said if hint else not said


@pytest.mark.parametrize(
    ("settings", "status"),
    [({}, "done"), ({"sandbox": False}, "parked"), ({"sandbox_domains": ["localhost"]}, "parked")],
)
def test_bash_asks_once_it_can_reach_beyond_the_sandbox(settings, status):
    run = rehearse(Shell, "Go.", script=[call("Bash", command="true"), "Done."], **settings)
    assert run.result.status == status


def test_a_guarded_link_that_a_command_removes_or_replaces_is_put_back(bash, project):
    for name in ("out/.env", "out/keep/.env", "out/plain"):
        (project / name).symlink_to("elsewhere")
    text = bash("cd out; rm .env plain keep/.env; echo x > keep/.env")
    assert text.count("may not be changed, and was put back") == 2
    links = [(project / name).is_symlink() for name in ("out/.env", "out/keep/.env", "out/plain")]
    assert links == [True, True, False]
