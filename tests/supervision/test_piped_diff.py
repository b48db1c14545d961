"""A denied file is left out of a piped diff, in each form that git and diff write."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.supervision.piped_diff import without_denied_files
from agentkit.testing.rehearsal import write_files
from tests.support.command import stored_text
from tests.support.repository import commit, git
from tests.support.sessions import Plain, setup_of

DENIED = ["pay/a b.txt", 'é"q.pem', ".env"]
DENIED_PATHS = ["/pay/", "*.pem"]


@pytest.fixture
def files(project):
    return setup_of(Plain, project, denied_paths=DENIED_PATHS).files


def versions(word):
    canary = f"canary {word}\n\n-- a/x\n++ b/x\n@@ -1 +1 @@\ncanary end"
    return {
        **dict.fromkeys(DENIED, canary),
        "a/first.py": f"{word}-open\n",
        "z.py": f"{word}-last\n",
    }


@pytest.mark.parametrize(
    "command",
    [
        "show",
        "show --color=always",
        "show --no-prefix",
        "show --src-prefix=before/ --dst-prefix=after/",
        "show --word-diff",
        "show --color-words",
        "show --word-diff=porcelain",
        "show -U0",
        "-c diff.mnemonicPrefix=true -c diff.suppressBlankEmpty=true diff HEAD~",
        "-c core.quotePath=false log -p",
        "format-patch --stdout --root HEAD",
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_each_of_gits_forms(project, files, command, ending):
    commit(project, versions("old"))
    commit(project, versions("new"))
    text = git(project, *command.split()).replace("\n", ending)
    kept, left_out = without_denied_files(text, files)
    assert ("canary" in text, "canary" in kept) == (True, False)
    assert ("new-open" in kept, "new-last" in kept, len(left_out)) == (True, True, 3)


def test_renames_binary_patches_merges_and_what_follows(project, files):
    commit(project, {"k.pem": "canary\n" * 9, "b.pem": b"\0canary", "was": "open\n" * 9})
    git(project, "mv", "k.pem", "plain name")
    git(project, "mv", "was", ".env like.py")
    commit(project, {"plain name": "canary\n" * 10, ".env like.py": "open\n" * 10, "b.pem": b"\0"})
    kept, left_out = without_denied_files(git(project, "show", "--binary") + "3 passed", files)
    assert (left_out, "canary" in kept, "literal" in kept) == (["b.pem", "k.pem"], False, False)
    assert ("+open" in kept, kept.endswith("3 passed")) == (True, True)
    merge = (
        "diff --cc .env\nindex 1,2..3\n--- a/.env\n+++ b/.env\n@@@ -1,1 -1,1 +1,1 @@@\n++canary\n"
    )
    assert without_denied_files(merge, files)[1] == [".env"]


def test_plain_diff(tmp_path, files):
    write_files(tmp_path / "old", versions("old"))
    write_files(tmp_path / "new", versions("new"))
    done = subprocess.run(
        ["diff", "-ru", "old", "new"], cwd=tmp_path, capture_output=True, text=True
    )
    kept, left_out = without_denied_files(done.stdout, files)
    assert ("canary" in kept, "new-last" in kept, len(left_out)) == (False, True, 3)


starts = [
    "diff --git a/x b/x",
    'diff --git "',
    "diff --cc ",
    "--- a/x",
    "+++ ",
    "@@ -1,2 +1 @@",
    "+",
]


@given(lines=st.lists(st.tuples(st.sampled_from(starts), st.text('x\\" \0é\r')).map("".join)))
def test_text_with_no_denied_file_passes_unchanged(files, lines):
    text = "\n".join(lines)
    assert without_denied_files(text, files) == (text, [])


def test_the_person_is_told_and_the_run_keeps_none_of_it(agentkit, model, project):
    commit(project, {".env": "canary", "part/app.py": "open", "part/pay/a": "canary"})
    write_files(project, {"part/agentkit.toml": "denied_paths = ['/pay/']"})
    model.add("Fine.")
    done = agentkit("run", "shop", "Look.", input=git(project, "show"), cwd=project / "part")
    assert "Left out of the diff, as denied: .env, part/pay/a" in done.stderr
    assert "+open" in model.sent
    assert "canary" not in model.sent + stored_text(project / "part/.agentkit")


@pytest.mark.parametrize("option", ["--color-words", "--word-diff"])
def test_a_word_diff_whose_lines_all_look_like_context(project, files, option):
    lines = [f"  canary {number}\n" for number in range(30)]
    commit(project, {".env": "".join(lines)})
    commit(project, {".env": "".join([*lines[1:4], "  new\n", *lines[4:-1]])})
    assert "canary" not in without_denied_files(git(project, "show", option), files)[0]
