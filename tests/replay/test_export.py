import ast
import asyncio
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.replay.anonymising import Anonymiser
from agentkit.replay.source import Invocation, render
from agentkit.testing import Turn, call, rehearse_turns
from tests.replay import stories
from tests.support.sessions import setup_of
from tests.support.shop import TOKEN, Shop, ledger


def run_module(project, *args):
    line = [sys.executable, "-B", "-m", *args]
    return subprocess.run(line, cwd=project, capture_output=True, text=True, check=False)


def test_an_exported_run_passes_until_a_rule_changes(agentkit, project, model, no_key, tmp_path):
    asyncio.run(stories.a_busy_week(project, model))
    no_key()
    done = ledger(project)
    agentkit("runs", "export", "last", "tests/test_week.py")
    source = (project / "tests/test_week.py").read_text()
    for private in (TOKEN[:6], str(tmp_path), project.name):
        assert private not in source
    linted = run_module(project, "ruff", "check", "--no-cache", "--select=E,F,I,B,RUF", "tests")
    assert linted.returncode == 0, linted.stdout

    passed = run_module(project, "pytest", "tests")
    assert passed.returncode == 0, passed.stdout + source
    assert ledger(project) == done
    assert len(list(project.glob(".agentkit/runs/*"))) == 2

    with (project / "agentkit.toml").open("a") as config:
        config.write('[rules]\ndeny = ["Write"]\n')
    failed = run_module(project, "pytest", "tests")
    assert "('Write', 'denied') != ('Write', 'allowed')" in failed.stdout

    (project / "tests/test_week.py").write_text("mine")
    assert "--force" in agentkit("runs", "export", "last", "tests/test_week.py", code=2).stderr
    assert (project / "tests/test_week.py").read_text() == "mine"
    agentkit("runs", "export", "last", "tests/test_week.py", "--force")
    assert (project / "tests/test_week.py").read_text() == source


def test_a_call_with_no_stand_in_fails_the_rehearsal():
    turn = Turn("Order.", script=[call("order"), "Done."], answers=["yes"])
    with pytest.raises(AssertionError, match=r"need a stand-in.*order"):
        rehearse_turns(Shop, turn)


DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.text("ab \n\"'\\{", min_size=90),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(st.text() | st.sampled_from(["item", "class", "\u00b5"]), DATA, max_size=3))
def test_any_arguments_stay_data(arguments):
    source = "\n".join(render(Invocation("dict", keywords=arguments)))
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    assert len(calls) == 1
    assert eval(source) == arguments


def test_a_long_text_alone_in_a_call_stays_whole():
    text = "A line that goes on.\n" * 9
    assert eval("\n".join(render(Invocation("str", [text])))) == text


def test_no_path_of_the_machine_is_left(project, home):
    anonymise = Anonymiser(setup_of(Shop, project), {"/srv/old"})
    assert anonymise(
        {
            f"{project}/a.txt": [f"cd {project} && ls {home}/notes", f"in\\n{home}."],
            "moved": "/srv/old/b /srv/older",
            "elsewhere": "/tmp/x https://example.com/tmp/x /tmpfile",
            "secret": TOKEN,
        }
    ) == {
        "a.txt": ["cd . && ls ~/notes", "in\\n~."],
        "moved": "b /srv/older",
        "elsewhere": "/scratch/x https://example.com/tmp/x /tmpfile",
        "secret": "[secret:token]",
    }
