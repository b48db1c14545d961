"""What the git tools show, and how they fail."""

import os
import shutil

from agentkit.events import ToolCall
from agentkit.testing import call


def test_history(repo):
    first = repo.commit({"app.py": "one\ntwo\n", "old.py": "kept\n", "logo": b"\0\xff"}, "Start")
    repo.git("switch", "-c", "topic")
    repo.commit({"app.py": "one\n2\n", "old.py": None, "new.py": "kept\n"}, "Count\n\nWith digits.")
    repo.git("switch", "main")
    repo.commit({"later.py": "later\n"})
    repo.git("switch", "topic")
    run = repo.review(
        call("git_changed_files", revisions="main..HEAD"),
        call("git_diff", revisions="main...", paths=["app.py"]),
        call("git_diff", revisions=first),
        call("git_log", revisions="main..HEAD"),
        call("git_log", path="app.py", limit=1),
        call("git_show", path="app.py", revision="main", start_line=2),
        call("git_blame", path="app.py"),
        call("git_diff", revisions="nope..HEAD"),
        call("git_show", path="later.py"),
        call("git_show", path="logo"),
        call("git_diff", revisions="HEAD", staged=True),
    )
    files, diff, root, log, short, show, blame, *failures = (c.text for c in run.calls[:-1])
    assert files.splitlines()[1:] == ["M app.py", "R old.py -> new.py"]
    assert "-two\n+2" in diff
    assert "new.py" not in diff
    assert "+two" in root
    assert "With digits." in log
    assert "Start" not in log
    assert short.startswith("1 commit, and there are older ones.")
    assert show == "1 of 2 lines.\n2\ttwo"
    assert blame.splitlines()[1].startswith(first[:12])
    assert blame.endswith("Ada 2\t2")
    causes = ("Unknown revision 'nope'", "not a file at HEAD", "binary", "not both")
    assert all(cause in text for cause, text in zip(causes, failures, strict=True))
    labels = [event.label for event in run.events if isinstance(event, ToolCall)]
    assert labels[0] == "Listing files in main..HEAD"


def test_uncommitted_work(repo):
    repo.commit({"a.py": "a\n", "b.py": "b\n", "touched.py": "same\n", "key.pem": "SECRET\n"})
    repo.write({"a.py": "staged\n"})
    repo.git("add", "a.py")
    repo.write({"b.py": "unstaged\n", "new.py": "new\n", "big.py": "many lines\n" * 300_000})
    repo.git("add", "--intent-to-add", "big.py")
    for name in ("touched.py", "key.pem"):
        os.utime(repo.root / name, (1, 1))
    run = repo.review(
        call("git_changed_files"),
        call("git_diff", staged=True),
        call("git_diff", paths=["b.py"]),
        call("git_diff", paths=["big.py"]),
    )
    files, staged, unstaged, _ = (c.text for c in run.calls[:-1])
    assert files == "Uncommitted changes: 4 files.\nM a.py\nM b.py\nA big.py\n? new.py"
    assert "+staged" in staged
    assert "unstaged" not in staged
    assert "+unstaged" in unstaged
    (overflow,) = repo.root.glob(".agentkit/runs/*/files/*")
    assert overflow.read_text().endswith("+many lines\n(Cut at 2 MiB. The rest is not shown.)\n")


def test_no_commits_and_no_repository(repo):
    assert "no commits yet" in repo.review(call("git_diff")).calls[0].text
    shutil.rmtree(repo.root / ".git")
    assert "not in a git repository" in repo.review(call("git_log")).calls[0].text


def test_a_git_that_hangs_is_stopped(repo):
    repo.commit({"a.py": "a\n"})
    # Blame reads the mailmap, and opening a pipe with no writer never ends.
    os.mkfifo(repo.root / ".mailmap")
    run = repo.review(
        call("git_show", path="a.py"), call("git_blame", path="a.py"), config={"git_timeout": 1.5}
    )
    assert [c.status for c in run.calls[:2]] == ["ok", "error"]
    assert "more than 1.5 s" in run.calls[1].text


def test_no_configured_program_runs_and_nothing_is_written(repo, tmp_path):
    attributes = "a.py diff=x filter=x=y\nb.py filter=z\n"
    repo.commit({".gitattributes": attributes, "a.py": "1\n", "b.py": "1\n", "c.py": "c\n"})
    signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----\n\n"
    signed = tmp_path / "signed"
    signed.write_text(repo.git("cat-file", "commit", "HEAD").replace("\n\n", signature, 1))
    repo.git("update-ref", "HEAD", repo.git("hash-object", "-w", "-t", "commit", str(signed)))
    repo.write({"a.py": "2\n", "b.py": "2\n"})
    os.utime(repo.root / "c.py", (1, 1))
    marker, program = tmp_path / "ran", tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch '{marker}'\n")
    program.chmod(0o755)
    keys = "diff.external diff.x.command diff.x.textconv core.fsmonitor core.pager gpg.program"
    for key in (*keys.split(), "filter.x=y.clean", "filter.z.process"):
        repo.git("config", key, str(program))
    for key in ("log.showSignature", "filter.z.required"):
        repo.git("config", key, "true")

    def snapshot():
        return {path: path.stat().st_mtime_ns for path in (repo.root / ".git").rglob("*")}

    before = snapshot()
    run = repo.review(
        call("git_diff"),
        call("git_diff", revisions="HEAD"),
        call("git_changed_files"),
        call("git_log"),
        call("git_show", path="a.py"),
        call("git_blame", path="a.py"),
    )
    assert {c.status for c in run.calls} == {"ok"}
    assert run.calls[0].text.count("-1\n+2") == 2
    assert not marker.exists()
    assert snapshot() == before
    repo.git("diff", "a.py")
    assert marker.exists()
