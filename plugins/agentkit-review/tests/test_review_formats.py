"""What `agentkit review` prints, and the workflow that the README gives."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agentkit.testing import call
from agentkit_review.ci.formats import as_github, as_json, as_text
from agentkit_review.ci.sarif import as_sarif
from agentkit_review.ci.verdict import Verdict
from agentkit_review.report import ConfigChange, Finding
from tests.support.programs import require

HERE = Path(__file__).parent
FORMATS = (as_text, as_json, as_github, as_sarif)
ODD_NAME = "a,b: 100%.py"


def sarif_run(text):
    """The one run of a log, which must pass the standard's schema."""
    schema = json.loads((HERE / "sarif/sarif-2.1.0-rtm.5.json").read_text())
    log = json.loads(text)
    jsonschema.Draft4Validator(schema).validate(log)
    (run,) = log["runs"]
    return run


def commands_in(log):
    """The workflow commands that GitHub's runner would take from a log."""
    names = []
    for line in re.split(r"[\r\n]", log.replace("\N{ZERO WIDTH JOINER}", "")):
        if line.lstrip().startswith("::"):
            names.append(line.lstrip()[2:].partition(" ")[0])
        elif "##[" in line:
            names.append("##[")
    return names


def verdict_with(text):
    finding = Finding(file=text, line=1, severity="major", reason=text, suggestion=text)
    return Verdict(
        "major",
        summary=text,
        findings=[finding, finding.model_copy(update={"location_exists": False})],
        not_reviewed={text: "denied"},
        config_changes=[ConfigChange(file=text, keys=[text])],
        first_file="app.py",
        error=text,
    )


def test_annotations_and_sarif_from_a_project_in_a_subfolder(repo, agentkit, model):
    repo.branch({"shop/agentkit.toml": ""}, {f"shop/{ODD_NAME}": "x\n", "top.py": "y\n"})
    reason = "50% {0}\n::add-mask::x [see](1)"
    findings = [
        {"file": ODD_NAME, "line": 1, "severity": "critical", "reason": reason},
        {"file": ODD_NAME, "severity": "minor", "reason": "Whole."},
    ]
    model.add(*[call("StructuredOutput", summary="Two.", findings=findings)] * 2)
    review = ("review", "main..HEAD", "--project", "shop", "--format")

    file = "file=shop/a%2Cb%3A 100%25.py"
    assert agentkit(*review, "github", code=1).stdout.splitlines() == [
        "::warning title=Limits of this review::Not reviewed (outside the project): top.py",
        f"::error title=Review (critical),{file},line=1::shop/a,b: 100%25.py:1: "
        "50%25 {0}%0A: :add-mask::x [see](1)",
        f"::warning title=Review (minor),{file}::shop/a,b: 100%25.py: Whole.",
        "::notice title=Review::Two.%0AFailed: 1 finding, major or worse.",
    ]

    run = sarif_run(agentkit(*review, "sarif", code=1).stdout)
    critical, minor = run["results"]
    assert (critical["level"], minor["level"]) == ("error", "note")
    assert critical["message"]["text"] == "50% {{0}}\n::add-mask::x \\[see\\](1)"
    assert critical["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "shop/a%2Cb%3A%20100%25.py", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 1},
    }
    assert run["invocations"][0]["executionSuccessful"]


def test_an_empty_change_passes_in_every_format_with_no_key(repo, agentkit, model):
    repo.commit({"app.py": ""})

    def printed(format):
        no_key = dict.fromkeys(model.env, "")
        return agentkit("review", "main..HEAD", "--format", format, env=no_key).stdout

    assert printed("text").startswith("There is nothing to review.")
    assert json.loads(printed("json"))["status"] == "passed"
    assert commands_in(printed("github")) == ["notice"]
    assert sarif_run(printed("sarif"))["results"] == []
    assert not (repo.root / ".agentkit").exists()


def test_sarif_claims_no_results_for_a_review_that_failed():
    run = sarif_run(as_sarif(Verdict("major", error="No key.")))
    assert "results" not in run
    assert not run["invocations"][0]["executionSuccessful"]


def test_a_missing_place_is_not_pointed_at():
    verdict = verdict_with("ghost.py")
    assert "::error title=Review (major)::ghost.py:1 (no such file or line)" in as_github(verdict)
    (location,) = sarif_run(as_sarif(verdict))["results"][1]["locations"]
    assert list(location["physicalLocation"]) == ["artifactLocation"]
    assert location["physicalLocation"]["artifactLocation"]["uri"] == "app.py"


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_says_what_was_left_out(format):
    changes = [ConfigChange(file="AGENTS.md", keys=[])]
    printed = format(Verdict("major", not_reviewed={"key.pem": "denied"}, config_changes=changes))
    assert "key.pem" in printed
    assert "AGENTS.md" in printed


_PIECES = ["::", ":", "##[", "#", "[", "\n", "\r", " ", "\xa0", "\u200d", "\x1b", "%0A", "\\", "a"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(_PIECES), min_size=1).map("".join))
def test_no_text_starts_a_command(text):
    verdict = verdict_with(text)
    assert commands_in(as_github(verdict)) == ["error", "warning", "error", "error", "notice"]
    for format in (as_text, as_json, as_sarif):
        assert commands_in(format(verdict)) == []
    assert "\x1b" not in as_text(verdict) + as_github(verdict)
    assert json.loads(as_json(verdict))["summary"] == text


def workflow():
    readme = (HERE.parent / "README.md").read_text()
    (text,) = re.findall(r"^```yaml\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)
    return text


def test_the_workflow_passes_actionlint():
    require(shutil.which("actionlint"), "actionlint")

    def lint(text):
        return subprocess.run(["actionlint", "-"], input=text, capture_output=True, text=True)

    passed = lint(workflow())
    assert passed.returncode == 0, passed.stdout
    assert lint(workflow().replace("github.event", "github.evnt")).returncode == 1


def test_the_workflows_last_step_runs(repo, model, tmp_path):
    repo.branch({"app.py": "x = 1 / 3\n"}, {"app.py": "x = 1 / 0\n"})
    head = repo.git("rev-parse", "HEAD")
    repo.git("clone", "--branch", "main", "--single-branch", repo.root.as_uri(), "../runner")
    (tmp_path / "agentkit").symlink_to(sys.prefix)
    model.add(call("StructuredOutput", summary="Fine."))
    script = yaml.safe_load(workflow())["jobs"]["review"]["steps"][-1]["run"]
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path / "runner",
        env={**os.environ, "RUNNER_TEMP": str(tmp_path), "HEAD_SHA": head},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert commands_in(done.stdout + done.stderr) == ["notice"]
    assert "+x = 1 / 0" in model.sent
