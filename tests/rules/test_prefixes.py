"""Rules on a command's first words, held against what Bash really runs."""

import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentkit.gates.commands import MAX_LENGTH, may_run, simple_command

STATUS = ["git", "status"]


def is_allowed(line):
    return (simple_command(line) or [])[:2] == STATUS


@pytest.mark.parametrize(
    "line",
    [
        "git status",
        "  git \t status --short\n",
        "'git' \"sta\"tus -- 'a; b' \"c | d\" src/*.py café 12",
        "git status 'it $(is) text'",
    ],
)
def test_one_simple_command_is_allowed(line):
    assert is_allowed(line)
    assert may_run(line, STATUS)


@pytest.mark.parametrize(
    "line",
    [
        *("git statuses", "git", "git -c core.pager=x status", "'git status'", "./git status", ""),
        *("git status; x", "git status && x", "git status | x", "git status &", "git status\nx"),
        *("git status $(x)", "git status `x`", 'git status "$(x)"', "git status <(x)"),
        *("git status > a", "git status <<< a", "git status <<E\n$(x)\nE", "X=1 git status"),
        *(
            "git status $X",
            "git status ${X@P}",
            "git status $((a))",
            "(git status)",
            "! git status",
        ),
        *(
            "git status # \\\nx",
            "git status\rx",
            "git status \n\\x",
            "git\xa0status",
            "git status 'open",
            "git sta\\\ntus",
        ),
        pytest.param("git status " + "a " * MAX_LENGTH, id="too long"),
    ],
)
def test_anything_else_is_not(line):
    assert not is_allowed(line)


@pytest.mark.parametrize(
    ("line", "is_asked_about"),
    [
        ("ls && git push", True),
        ("echo $(X=1 /usr/bin/git push)", True),
        ("for a in b; do git 'push'; done > log", True),
        ("git pu\\\nsh", True),
        ("# a note \\\ngit push", True),
        ("$GIT push", True),
        ("git {push,}", True),
        ("git > log push", True),
        ("git push 'open", True),
        ("time git push", True),
        ("env A=1 bash -c 'git push'", True),
        ("cat <<E\n $(git push)\nE", True),
        ("echo ${x:-`git push`}", True),
        ("git 2>&- push", True),
        ("echo =~\ngit push", True),
        ("time git $'\\x70ush'", True),
        ("env A=1 git $WHAT", True),
        ("env A=1 git status $WHAT", False),
        ("[[ a == b ]] && git pull", False),
        pytest.param("cat <<E\nE\n" * 200, False, id="many here-documents"),
        pytest.param("cat <<E\nE\n" * 201, True, id="too many here-documents"),
        ("time git status > log", False),
        ("echo git push", False),
        ("git pull | tee log", False),
        ("git status $X", False),
        pytest.param("$(" * 3000 + "ls" + ")" * 3000, True, id="deep"),
    ],
)
def test_ask_finds_the_command_anywhere_in_the_line(line, is_asked_about):
    assert may_run(line, ["git", "push"]) == is_asked_about


PIECES = [
    *(" ", " ", "\t", "\n", "\r", "x", "x", "a", "1", "=", "-", "#", "!", "*", "~", ",", "é"),
    *("'", "'", '"', '"', "\\", "\\", "$", "`", ";", "&", "|", "<", ">", "(", ")", "{", "}", "["),
    *("$(x)", "`x`", "'; x'", '"\\""', "\\'", "$'", "\\\n"),
]
# No program is on the PATH, so Bash names each command that it tries.
REPORTER = "command_not_found_handle() { printf '%s\\0' \"$1 $2\" >&2; }; PATH=/nowhere\n"


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_no_prefix_admits_a_second_command(tmp_path, rest):
    line = f"git status {rest}"
    if is_allowed(line):
        argv = [shutil.which("bash"), "-c", REPORTER + line]
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, env={})
        assert done.stderr == "git status\0"
        assert [path.name for path in tmp_path.iterdir()] == ["home"]
