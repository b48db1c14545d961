"""The file of cases in evals/ loads, and its cases can both pass and fail."""

from pathlib import Path

from agentkit.testing import call

CASES = Path(__file__).parents[1] / "evals/diffs.toml"


def result(file=None, line=None):
    findings = []
    if file:
        findings.append({"file": file, "line": line, "severity": "major", "reason": "Wrong."})
    return call("StructuredOutput", summary="Reviewed.", findings=findings)


def test_a_bug_must_be_found_at_its_line_and_a_clean_diff_left_alone(agentkit, model):
    model.add(result("basket.py", 3), result("basket.py", 1), result(), result("shapes.py", 2))
    chosen = ("--case", "bug-last-item-skipped", "--case", "clean-renamed-variable")
    report = agentkit.json("eval", CASES, *chosen, "--repeat", 2, "--concurrency", 1, code=1)
    for case in report["models"][0]["cases"]:
        assert [trial["outcome"] for trial in case["trials"]] == ["passed", "failed"]
    assert "range(len(prices) - 1)" in model.sent
