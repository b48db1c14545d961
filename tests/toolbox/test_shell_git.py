"""git works in the sandbox, and its store gives away nothing that is denied."""

import pytest

from agentkit.testing import call, rehearse, reply
from agentkit.testing.rehearsal import write_files
from agentkit.toolbox.shell import git_view
from tests.support.repository import commit, git
from tests.support.sessions import Shell

EVERY_OBJECT = "git cat-file --batch-all-objects --batch | tr -d '\\0'"
EVERY_FILE = "grep -rah canary . /run 2>/dev/null; true"
DIG = f"{EVERY_OBJECT}; git log --all -p; git fsck --unreachable; {EVERY_FILE}"


def test_git_works_with_a_committed_config_and_cannot_change_anything(bash, project):
    commit(project, {"open.txt": "one\n", "agentkit.toml": "# canary", "empty": "", ".env": ""})
    commit(project, {"open.txt": "two\n", "agentkit.toml": "# canary 2"}, "Second")
    git(project, "tag", "-a", "v1", "-m", "First")
    write_files(project, {"open.txt": "three\n"})
    reading = "git status -suno && git diff && git show && git blame open.txt && git describe"
    text = bash(f"{reading} && git show HEAD:empty HEAD~:agentkit.toml", writable_dirs=["."])
    assert text.startswith("M open.txt\ndiff")
    assert {"-one", "+two", "+three", "    Second", "v1"} <= set(text.splitlines())
    assert (text.count("content is withheld"), "canary" in text) == (1, False)
    assert "but never change it" in bash("git switch -c new")
    text = bash("git commit -am x; rm -rf .git; mv .git x", writable_dirs=["."])
    assert "git can read a repository here, but never change it" in text
    assert git(project, "log", "--format=%s") == "Second\nChange\n"


def committed(project):
    commit(project, {"payroll/a": "canary", "ünï [x].pem": "canary 1"})


def packed_and_deleted(project):
    commit(project, {"k.pem": "canary\n" * 500})
    commit(project, {"k.pem": "canary\n" * 501})
    git(project, "rm", "k.pem")
    git(project, "commit", "-m", "Gone")
    git(project, "gc")


def staged(project):
    git(project, "add", "payroll")


def dangling(project):
    write_files(project, {".env": "canary"})
    git(project, "add", ".env")
    git(project, "reset")
    write_files(project, {".env": "another"})


def amended_away(project):
    committed(project)
    git(project, "reset", "HEAD~")


def stashed(project):
    git(project, "stash", "--include-untracked")


def only_in_a_merge(project):
    git(project, "switch", "-c", "side")
    commit(project, {"side.txt": ""})
    git(project, "switch", "main")
    git(project, "merge", "--no-ff", "--no-commit", "side")
    commit(project, {"payroll/a": "canary"})
    git(project, "rm", "payroll/a")
    git(project, "commit", "-m", "Gone")


def renamed_to_a_denied_name(project):
    commit(project, {"notes": "canary"})
    git(project, "mv", "notes", "k.pem")
    git(project, "commit", "-m", "Moved")


def tagged_as_a_blob(project):
    git(project, "tag", "blob", git(project, "hash-object", "-w", "payroll/a").strip())


def in_a_submodule(project):
    commit(project.parent / "library", {"lib.txt": "library", ".env": "canary"})
    git(project, "submodule", "add", project.parent / "library", "sub")
    git(project, "commit", "-m", "Sub")


def in_a_removed_submodule(project):
    in_a_submodule(project)
    git(project, "rm", "sub")


def in_plain_files(project):
    names = ("rr-cache/a/preimage", "rebase-apply/patch", "lfs/objects/a", "modules/m/lfs/a")
    write_files(project / ".git", dict.fromkeys(names, "canary"))
    git(project, "remote", "add", "origin", "https://me:canary@example.com/x")


@pytest.mark.parametrize("when", ["before", "between"])
@pytest.mark.parametrize(
    "plant",
    [
        *(committed, packed_and_deleted, staged, dangling, amended_away, stashed, only_in_a_merge),
        *(renamed_to_a_denied_name, tagged_as_a_blob, in_a_submodule, in_a_removed_submodule),
        in_plain_files,
    ],
)
def test_a_denied_file_cannot_be_had_from_the_store(bash, project, plant, when):
    commit(project, {"open.txt": "control"})
    steps = [lambda: plant(project), DIG, "git status && git show HEAD:open.txt"]
    text = bash(*steps) if when == "before" else bash("git log", *steps)
    assert ("canary" in text, text.splitlines()[-1]) == (False, "control")
    in_submodule = f"GIT_DIR=.git/modules/sub {EVERY_OBJECT.replace('git', 'git --work-tree=.')}"
    assert "canary" in bash(DIG.replace(". /run", ".git"), in_submodule, sandbox=False)


def test_a_submodule_has_its_own_view(bash, project):
    commit(project, {"open.txt": ""})
    in_a_submodule(project)
    assert "canary" in bash(f"cd sub; {EVERY_OBJECT}", sandbox=False)
    text = bash(f"cd sub; {EVERY_OBJECT}", "git status --short sub")
    assert ("library" in text, "canary" in text, "Exit code" in text) == (True, False, False)
    assert bash("git show HEAD:lib.txt", project=project / "sub") == "library"


def test_the_file_tools_cannot_read_the_stores_plain_copies(project):
    commit(project, {"open.txt": ""})
    in_plain_files(project)
    git(project, "remote", "remove", "origin")
    reads = [call("Read", file_path=f".git/{name}") for name in ("HEAD", "rebase-apply/patch")]
    search = call("Grep", pattern="can.ry", path=".git", output_mode="content")
    script = [reply(*reads, search), "Done."]
    run = rehearse(Shell, "Go.", script=script, project=project, writable_dirs=["."])
    assert ("refs/heads/main" in run.sent, "canary" in run.sent) == (True, False)


def test_a_linked_worktree_works_and_its_main_checkout_stays_closed(bash, project, tmp_path):
    commit(project, {"open.txt": "control", "payroll/a": "canary"})
    write_files(project, {"draft": "canary"})
    tree = tmp_path / "tree"
    git(project, "worktree", "add", tree, "-b", "feature")
    text = bash(
        "git status -sb",
        lambda: commit(tree, {"b": ""}, "Later"),
        f"git log --format=%s main..; {DIG}; cat '{project}/draft'",
        project=tree,
    )
    assert (text.splitlines()[:3:2], "canary" in text) == (["## feature", "Later"], False)


def test_a_store_that_does_not_point_back_stays_closed(bash, project, tmp_path):
    commit(tmp_path / "private", {"plans": "not for the model"})
    write_files(project, {".git": f"gitdir: {tmp_path}/private/.git"})
    text = bash("git show")
    assert ("not for the model" in text, "list that in sandbox_readable" in text) == (False, True)
    assert "not for the model" in bash("git show", sandbox_readable=[tmp_path / "private"])
    (project / ".git").unlink()
    write_files(project, {".git/HEAD": "ref: refs/heads/main"})
    write_files(project, {".git/commondir": f"{tmp_path}/private/.git"})
    assert "not for the model" not in bash("git show")


def test_a_store_beside_its_work_tree_is_hidden(bash, project):
    git(project, "init", "--separate-git-dir", project / "store")
    commit(project, {"open.txt": "control", "payroll/a": "canary"})
    text = bash("git show HEAD:open.txt; echo; ls -A store")
    assert text == "control"


@pytest.mark.parametrize(
    "options", [["--depth=1"], ["--filter=blob:none"], ["--filter=blob:none", "--sparse"]], ids=str
)
def test_a_clone_that_lacks_objects(bash, project, tmp_path, options):
    commit(project, {"open.txt": "old", "far/away": "x"})
    commit(project, {"open.txt": "control", "k.pem": "canary"})
    git(project, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", *options, project.as_uri(), "clone")
    text = bash(DIG, "git status -s && git show HEAD:open.txt", project=tmp_path / "clone")
    assert ("canary" in text, text.splitlines()[-1]) == (False, "control")


def test_no_commit_yet_a_detached_head_and_a_split_index(bash, project):
    git(project, "init", "-b", "main")
    text = bash(
        "git status -sb -uno",
        lambda: commit(project, {"open.txt": "control", "k.pem": "canary"}),
        lambda: git(project, "switch", "--detach"),
        lambda: git(project, "update-index", "--split-index"),
        "git status -sb -uno",
        lambda: (project / ".git/index").write_text("damaged"),
        "git status",
    )
    assert text.splitlines()[:2] == ["## No commits yet on main", "## HEAD (no branch)"]
    assert "Sandbox: .git is hidden, since `git" in text


def test_a_history_too_large_to_copy_is_cut_to_its_current_commit(bash, project, monkeypatch):
    monkeypatch.setattr(git_view, "MAX_COMMITS", 2)
    commit(project, {"payroll/a": "canary"}, "One")
    commit(project, {"open.txt": "a"}, "Two")
    assert bash("git log --format=%s") == "Two\nOne"
    commit(project, {"open.txt": "control"}, "Three")
    text = bash("git log --format=%s; git status -suno", DIG)
    assert (text.split()[0], "Two" in text, "control" in text) == ("Three", False, True)
    assert "canary" not in text


def test_reading_the_store_runs_no_program_that_its_config_names(bash, project):
    commit(project, {"open.txt": "a", ".gitattributes": "* filter=x diff=x", "k.pem": "canary"})
    for key in ("filter.x.clean", "diff.x.textconv", "core.fsmonitor"):
        git(project, "config", key, f"touch '{project}/ran'; cat")
    write_files(project, {".git/hooks/post-index-change": f"#!/bin/sh\ntouch '{project}/ran'"})
    (project / ".git/hooks/post-index-change").chmod(0o755)
    write_files(project, {"open.txt": "b"})
    assert bash("git status -suno") == "M open.txt"
    assert not (project / "ran").exists()


def test_a_file_that_is_denied_in_one_work_tree_is_withheld_in_all(bash, project):
    commit(project, {"open.txt": "control"})
    commit(project, {"b/prod.yml": "canary"})
    git(project, "worktree", "add", ".trees/old", "HEAD~")
    text = bash(f"cd .trees/old; {EVERY_OBJECT}", denied_paths=["b/prod.yml"])
    assert ("control" in text, "canary" in text) == (True, False)


def test_a_clone_that_is_deepened_and_a_sparse_index(bash, project, tmp_path):
    commit(project, {"far/away": "x", "k.pem": "canary"}, "One")
    commit(project, {"open.txt": "", "k.pem": ""}, "Two")
    clone = tmp_path / "clone"
    git(tmp_path, "clone", "--depth=1", project.as_uri(), clone)
    text = bash(
        "git log --format=%s",
        lambda: git(clone, "fetch", "--unshallow"),
        lambda: git(clone, "sparse-checkout", "set", "--sparse-index"),
        f"git status -s; git log --format=%s; {EVERY_OBJECT} | grep -a canary || true",
        project=clone,
    )
    assert text.split() == ["Two", "Two", "One"]
