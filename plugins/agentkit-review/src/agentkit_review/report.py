"""The result of a turn, as data and as text."""

import textwrap
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator

Severity = Literal["critical", "major", "minor"]


class Finding(BaseModel):
    """One problem."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    file: str
    """Without a/ or b/."""
    line: int | None = Field(default=None, ge=1)
    """In the new version."""
    severity: Severity
    reason: str
    """What goes wrong, and when."""
    suggestion: str | None = None
    """The fix, unless it is obvious."""


class Review(BaseModel):
    """A review, or the answer to a question about one."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    kind: Literal["review", "answer"] = "review"
    summary: str
    """The verdict in up to three sentences, or the whole answer."""
    findings: list[Finding] = Field(default_factory=list)

    @field_validator("findings")
    @classmethod
    def _worst_first(cls, findings: list[Finding]) -> list[Finding]:
        order = get_args(Severity)

        def rank(finding: Finding) -> tuple[int, str, int]:
            return order.index(finding.severity), finding.file, finding.line or 0

        return sorted(findings, key=rank)


def render(review: Review, withheld: int) -> str:
    """A review as plain text. `withheld` is the number of files that were held back."""
    blocks = [review.summary.strip(), *map(_render_finding, review.findings)]
    if review.kind == "review" and not review.findings:
        blocks.append("No findings.")
    if withheld:
        blocks.append(f"{count(withheld, 'file')} withheld (denied, or outside the project).")
    return "\n\n".join(blocks)


def count(number: int, noun: str) -> str:
    """A number with its noun, such as "1 file" or "2 files"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number} {noun}s"


def _render_finding(finding: Finding) -> str:
    # Editors and terminals turn file:line into a link.
    place = f"{finding.file}:{finding.line}" if finding.line else finding.file
    body = finding.reason.strip()
    if finding.suggestion:
        body += f"\nFix: {finding.suggestion.strip()}"
    return f"{place}: {finding.severity}\n{textwrap.indent(body, '  ')}"
