"""The reviewer as a person meets it."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agentkit import Session
from agentkit.testing import ScriptedModel, call
from agentkit.testing.rehearsal import isolated_env

FINDINGS = [
    {"file": "notes.md", "severity": "minor", "reason": "Still says three."},
    {"file": "app.py", "line": 1, "severity": "major", "reason": "Zero.", "suggestion": "Use 2."},
]
TEXT = """One bug.

app.py:1: major
  Zero.
  Fix: Use 2.

notes.md: minor
  Still says three.
"""


def test_a_piped_diff_and_a_follow_up(repo, tmp_path):
    repo.commit({"app.py": "x = 1 / 3\n", "notes.md": "Three.\n"})
    repo.write({"app.py": "x = 1 / 0\n"})
    script = [
        call("StructuredOutput", summary="One bug.", findings=FINDINGS),
        call("StructuredOutput", kind="answer", summary="There are none."),
    ]
    with ScriptedModel(script) as model:
        (tmp_path / "home").mkdir()
        env = {
            **model.env,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(tmp_path / "home"),
            "AGENTKIT_HOME": str(tmp_path / "agentkit"),
        }

        def shell(line):
            done = subprocess.run(
                line, shell=True, cwd=repo.root, env=env, input="", capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        assert shell("git diff | agentkit run review") == TEXT
        result = json.loads(shell('agentkit resume last "and the tests?" --output json'))
    assert result["text"] == "There are none."
    assert result["data"] == {
        "kind": "answer",
        "summary": "There are none.",
        "findings": [],
        "withheld_files": 0,
        "config_changes": [],
    }
    resumed = json.dumps(model.requests[-1])
    assert "+x = 1 / 0" in resumed
    assert "and the tests?" in resumed


def test_config_reaches_the_prompt(repo):
    run = repo.review(config={"guidelines": "Money is in cents.", "min_severity": "major"})
    assert "Money is in cents." in run.sent
    assert "major or worse" in run.sent
    assert "withheld_files" not in run.sent
    assert run.result.text == "Fine.\n\nNo findings."


def test_importing_leaves_the_sdk_alone():
    code = "import sys, agentkit_review; sys.exit('claude_agent_sdk' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("alters_config", "flagged"), [(True, ["pay.py"]), (False, [])])
def test_a_piped_change_cannot_hide_a_file_by_denying_it(repo, tmp_path, alters_config, flagged):
    repo.commit({"app.py": "x = 1\n"})
    repo.commit({"pay.py": "canary\n", "agentkit.toml": "denied_paths = ['pay.py']\n"})
    diff = repo.git("show", "--", "." if alters_config else "pay.py")

    async def review(env):
        async with Session.open("review", project=repo.root, env=env) as session:
            return [event async for event in session.send("", piped=diff)][-1].data

    with ScriptedModel([call("StructuredOutput", summary="Fine.")]) as model:
        data = asyncio.run(review(isolated_env(tmp_path / "home", model)))
    assert [finding["file"] for finding in data["findings"]] == flagged
    assert (data["withheld_files"], "canary" in model.sent) == (1 + alters_config, False)
