"""The result of a turn, as data and as text."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator
from pydantic.json_schema import SkipJsonSchema

Severity = Literal["critical", "major", "minor"]

NO_SUCH_PLACE = "(no such file or line)"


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
    location_exists: SkipJsonSchema[bool] = True
    """Whether the file and the line were found. The plugin checks that, not the model."""


class ConfigChange(BaseModel):
    """A file of settings or instructions that a change alters."""

    model_config = ConfigDict(defer_build=True)

    file: str
    keys: list[str]
    """For an agentkit.toml, those whose values differ."""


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
        return worst_first(findings)


def rank(severity: Severity) -> int:
    """A severity's place in the order, where the worst is 0."""
    return get_args(Severity).index(severity)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    def key(finding: Finding) -> tuple[int, str, int]:
        return rank(finding.severity), finding.file, finding.line or 0

    return sorted(findings, key=key)


def render(review: Review, withheld: int, config_changes: Sequence[ConfigChange]) -> str:
    """A review as plain text. `withheld` is the number of files that were held back."""
    blocks = [review.summary.strip(), *map(render_finding, review.findings)]
    if review.kind == "review" and not review.findings:
        blocks.append("No findings.")
    if withheld:
        blocks.append(f"{count(withheld, 'file')} withheld (denied, or outside the project).")
    if config_changes:
        blocks.append(
            f"{describe_config_changes(config_changes)} This review ran under the working tree's, "
            "which the change may have weakened. `agentkit review` uses the base's."
        )
    return "\n\n".join(blocks)


def render_finding(finding: Finding) -> str:
    heading = f"{place_of(finding)}: {finding.severity}"
    if not finding.location_exists:
        heading += f" {NO_SUCH_PLACE}"
    return f"{heading}\n{textwrap.indent(explanation_of(finding), '  ')}"


def place_of(finding: Finding) -> str:
    """Its file and line, in the form that editors and terminals turn into a link."""
    if finding.line:
        return f"{finding.file}:{finding.line}"
    return finding.file


def explanation_of(finding: Finding) -> str:
    """Its reason, and its fix if it has one."""
    if finding.suggestion:
        return f"{finding.reason.strip()}\nFix: {finding.suggestion.strip()}"
    return finding.reason.strip()


def describe_config_changes(changes: Iterable[ConfigChange]) -> str:
    names = []
    for change in changes:
        name = change.file
        if change.keys:
            name += f" ({', '.join(change.keys)})"
        names.append(name)
    return f"The change alters settings or instructions: {'; '.join(names)}."


def count(number: int, noun: str) -> str:
    """A number with its noun, such as "1 file" or "2 files"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number} {noun}s"
