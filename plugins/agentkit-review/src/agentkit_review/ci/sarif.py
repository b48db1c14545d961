"""A verdict as a SARIF 2.1.0 log."""

import os
import re
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from agentkit.extending import inert
from agentkit_review.ci.logs import json_for_log
from agentkit_review.ci.verdict import Verdict
from agentkit_review.report import NO_SUCH_PLACE, Finding, Severity, explanation_of, place_of

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_RULES: dict[Severity, tuple[str, str]] = {
    "critical": ("error", "A security hole, lost data, or a failure in ordinary use"),
    "major": ("warning", "Wrong in a case that will come up"),
    "minor": ("note", "Real, but rare or cheap"),
}
"""For each severity, its level in SARIF and what it means."""


def as_sarif(verdict: Verdict) -> str:
    run: dict[str, Any] = {"tool": {"driver": _driver()}, "invocations": [_invocation(verdict)]}
    # An empty list would say that nothing is wrong, and close the alerts of an earlier run.
    if verdict.findings or verdict.error is None:
        run["results"] = [_result(finding, verdict) for finding in verdict.findings]
    run["properties"] = {"change": verdict.change, "summary": verdict.summary}
    return json_for_log({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _driver() -> dict[str, Any]:
    rules = []
    for severity, (level, meaning) in _RULES.items():
        rule = {
            "id": severity,
            "shortDescription": {"text": meaning},
            "defaultConfiguration": {"level": level},
        }
        rules.append(rule)
    return {"name": "agentkit-review", "version": version("agentkit-review"), "rules": rules}


def _invocation(verdict: Verdict) -> dict[str, Any]:
    notifications = []
    if verdict.error is not None:
        notifications.append({"level": "error", "message": _message(verdict.error)})
    for warning in verdict.warnings():
        notifications.append({"level": "warning", "message": _message(warning)})
    return {
        "executionSuccessful": verdict.error is None,
        "exitCode": verdict.exit_code,
        "toolExecutionNotifications": notifications,
    }


def _result(finding: Finding, verdict: Verdict) -> dict[str, Any]:
    text = explanation_of(finding)
    path = finding.file
    if not finding.location_exists:  # GitHub needs a location for every result.
        text = f"{place_of(finding)} {NO_SUCH_PLACE}: {text}"
        path = verdict.first_file
    artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    location: dict[str, Any] = {"artifactLocation": artifact}
    if finding.location_exists and finding.line:
        location["region"] = {"startLine": finding.line}
    level, _meaning = _RULES[finding.severity]
    return {
        "ruleId": finding.severity,
        "level": level,
        "message": _message(text or "No reason was given."),
        "locations": [{"physicalLocation": location}],
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, `{0}` is a placeholder and `[text](target)` is a link."""
    text = inert(text).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": text}
