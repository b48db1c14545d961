"""A verdict as plain text, as JSON, and as GitHub's annotations."""

from dataclasses import asdict

from agentkit_review.ci.logs import for_log, json_for_log
from agentkit_review.ci.verdict import Verdict
from agentkit_review.report import NO_SUCH_PLACE, Finding, explanation_of, place_of, render_finding


def as_text(verdict: Verdict) -> str:
    blocks = [verdict.summary, *map(render_finding, verdict.findings)]
    blocks.append("\n".join(verdict.warnings()))
    blocks.append(verdict.conclusion())
    return for_log("\n\n".join(filter(None, blocks)))


def as_json(verdict: Verdict) -> str:
    not_reviewed = []
    for path, gap in verdict.not_reviewed.items():
        not_reviewed.append({"file": path, "reason": gap})
    document = {
        "status": verdict.status,
        "error": verdict.error,
        "change": verdict.change,
        "summary": verdict.summary,
        "findings": [finding.model_dump() for finding in verdict.findings],
        "not_reviewed": not_reviewed,
        "config_changes": [change.model_dump() for change in verdict.config_changes],
        "run": verdict.run,
        "usage": asdict(verdict.usage),
    }
    return json_for_log(document)


def as_github(verdict: Verdict) -> str:
    """Workflow commands, one a line. GitHub shows only the first few of each level."""
    lines = []
    if verdict.error is not None:
        lines.append(_command("error", verdict.error, title="Review incomplete"))
    if warnings := "\n".join(verdict.warnings()):
        lines.append(_command("warning", warnings, title="Limits of this review"))
    for finding in verdict.findings:
        level = "error" if verdict.fails(finding) else "warning"
        lines.append(_annotation(level, finding))
    closing = f"{verdict.summary}\n{verdict.conclusion()}".strip()
    lines.append(_command("notice", closing, title="Review"))
    return "\n".join(lines)


def _annotation(level: str, finding: Finding) -> str:
    # The log shows a command's message without its properties, so the place is in both.
    place = place_of(finding)
    properties = {"title": f"Review ({finding.severity})"}
    if not finding.location_exists:
        place += f" {NO_SUCH_PLACE}"
    else:
        properties["file"] = finding.file
        if finding.line:
            properties["line"] = str(finding.line)
    return _command(level, f"{place}: {explanation_of(finding)}", **properties)


def _command(name: str, message: str, **properties: str) -> str:
    pairs = []
    for key, value in properties.items():
        escaped = _escape(value).replace(":", "%3A").replace(",", "%2C")
        pairs.append(f"{key}={escaped}")
    return f"::{name} {','.join(pairs)}::{_escape(message)}"


def _escape(text: str) -> str:
    """`for_log` leaves no carriage return, which would be the third to escape."""
    return for_log(text).replace("%", "%25").replace("\n", "%0A")
