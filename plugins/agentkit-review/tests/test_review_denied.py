"""No route through git gives the model a denied file's content."""

from agentkit.testing import call


def secret(tag):
    """Long enough for git to recognise after an edit, and unlike any other."""
    return "".join(f"SECRET {tag * 8} {number}\n" for number in range(40))


def test_denied_paths_and_disguised_arguments(repo, tmp_path):
    repo.commit({"app.py": "one\n", "key.pem": secret("a"), "payroll/x": secret("b"), "d": "d\n"})
    odd = ["*", ":(glob)**", "-p", 'new\nline "é"', "d/ok"]
    repo.commit(
        {"app.py": "two\n", "key.pem": secret("c"), "payroll/x": None, "d": None}
        | {"d/k.pem": secret("d"), "a\nb.pem": secret("e"), ".env": secret("f")}
        | {name: f"public {index}\n" for index, name in enumerate(odd)}
    )
    repo.git("config", "blame.ignoreRevsFile", "key.pem")
    repo.write({".git/rebase-apply/patch": secret("a")})
    (repo.root / "link").symlink_to("key.pem")
    written = tmp_path / "written"
    blob, tree = repo.git("rev-parse", "HEAD:key.pem", "HEAD~:payroll").split()
    repo.git("tag", "-a", "-m", "Tag", "blob-tag", blob)
    bad = [blob, "blob-tag", f"{tree}..HEAD", "HEAD:key.pem", f"--output={written}", "HEAD -p"]
    refused = [
        call("git_show", path="key.pem"),
        call("git_show", path="link"),
        call("git_show", path="payroll/x", revision="HEAD~"),
        call("git_blame", path="d/../key.pem"),
        call("git_log", path="payroll"),
        call("git_diff", revisions="HEAD", paths=["key.pem"]),
        call("Read", file_path=str(repo.root / ".git/rebase-apply/patch")),
    ]
    failing = [
        *(call("git_diff", revisions=revision) for revision in bad),
        call("git_log", revisions=f"HEAD..--output={written}"),
        call("git_show", path="x", revision=tree),
        call("git_show", path="key.pe?"),
        call("git_show", path="d"),
    ]
    run = repo.review(
        call("git_diff", revisions="HEAD"),
        call("git_diff", revisions="HEAD", paths=["*", ":(glob)**", ":/", "key.*"]),
        call("git_blame", path="app.py"),
        call("git_show", path=":(glob)**"),
        *refused,
        *failing,
    )
    assert "SECRET" not in run.sent
    statuses = ["ok"] * 4 + ["denied"] * len(refused) + ["error"] * len(failing)
    assert [c.status for c in run.calls[:-1]] == statuses
    assert all(f"+public {index}" in run.calls[0].text for index in range(len(odd)))
    assert "5 files withheld" in run.calls[0].text
    assert run.calls[1].text.count("diff --git") == 2
    assert run.result.data["withheld_files"] == 5
    assert "5 files withheld" in run.result.text
    assert not written.exists()


def test_renames_and_copies(repo):
    start = repo.commit(
        {"a.pem": secret("a"), "b.txt": secret("b"), "c.pem": secret("c"), "d.pem": secret("d")}
        | {"e.pem": secret("e"), "e.txt": "plain\n" * 200, "empty.pem": "", "ok.txt": "public\n"}
    )
    moved = repo.commit(
        {"a.pem": None, "a.txt": secret("a") + "edit\n"}
        | {"b.txt": None, "b.pem": secret("b") + "edit\n"}
        | {"c.txt": secret("c") + "edit\n", "d.txt": secret("d")}
        | {"e.pem": None, "e.txt": secret("e") + "edit\n"}
        | {"ok.txt": None, "fine.txt": "public\n"}
    )
    repo.commit({"c.txt": None, "c2.txt": secret("c") + "edit\nagain\n"})
    repo.commit({"c2.txt": secret("c") + "more\n", "a.txt": secret("a") + "more\n"})
    hidden = [
        call("git_show", path="c2.txt"),
        call("git_show", path="b.txt", revision=start),
        *(call("git_show", path=f"{name}.txt", revision=moved) for name in "acde"),
        call("git_blame", path="a.txt"),
    ]
    run = repo.review(
        *hidden,
        call("git_diff", revisions=start),
        call("git_diff", revisions=moved),
        call("git_diff", revisions=moved, paths=["a.txt", "b.txt", "c.txt"]),
        call("git_diff", revisions="HEAD"),
        call("git_show", path="fine.txt"),
    )
    assert "SECRET" not in run.sent
    assert all("withheld" in c.text for c in run.calls[:-2])
    assert "+public" in run.calls[len(hidden)].text
    assert "rename to fine.txt" in run.calls[len(hidden) + 1].text
    assert "public" in run.calls[-2].text


def test_merges_and_uncommitted_moves(repo):
    repo.commit({"key.pem": secret("a"), "b.txt": secret("b"), "c.txt": secret("c")})
    repo.git("switch", "-c", "topic")
    repo.commit({"key.pem": secret("d"), "app.py": "merged\n"})
    repo.git("switch", "main")
    repo.commit({".gitignore": "payroll/\n"})
    repo.git("merge", "--no-commit", "topic")
    repo.commit({"key.pem": secret("e")})
    repo.git("mv", "b.txt", "b.pem")
    repo.write({"c.txt": None, "payroll/c": secret("c"), "key.pem": secret("f"), "app.py": "new\n"})
    run = repo.review(
        call("git_show", path="b.txt"),
        call("git_diff", revisions="HEAD"),
        call("git_diff"),
        call("git_diff", staged=True),
        call("git_log"),
    )
    assert "SECRET" not in run.sent
    assert "+merged" in run.calls[1].text
    assert "1 file withheld" in run.calls[1].text
    assert "+new" in run.calls[2].text
    assert "3 files withheld" in run.calls[2].text


def test_a_project_in_a_subfolder(repo, monkeypatch):
    repo.commit({"top": secret("a"), "gone": secret("b"), "app/main.py": "one\n"})
    repo.commit({"top": secret("c")}, "SECRET business elsewhere")
    repo.commit(
        {"app/main.py": "two\n", "app/payroll/x": secret("d"), "app2/x": secret("e")}
        | {"gone": None, "app/came": secret("b") + "edit\n"}
    )
    monkeypatch.setenv("GIT_DIR", ".git")  # As inside a git hook.
    run = repo.review(
        call("git_diff", revisions="HEAD~2..HEAD"),
        call("git_show", path="main.py"),
        call("git_blame", path="main.py"),
        call("git_log"),
        call("git_show", path="../top"),
        folder="app",
    )
    assert "SECRET" not in run.sent
    assert [c.status for c in run.calls[:-1]] == ["ok", "ok", "ok", "ok", "denied"]
    assert run.calls[3].text.count("Ada\n    Change") == 2
    assert "+++ b/main.py" in run.calls[0].text
    assert "1 file. 4 files withheld" in run.calls[0].text
