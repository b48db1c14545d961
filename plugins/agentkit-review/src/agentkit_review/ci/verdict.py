"""What the command has to say, in whichever format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from agentkit.events import Usage
from agentkit_review.coverage import Gap
from agentkit_review.report import (
    ConfigChange,
    Finding,
    Severity,
    count,
    describe_config_changes,
    rank,
)

_GAPS: dict[Gap, str] = {
    "hidden": "hidden by the change",
    "denied": "denied",
    "config": "always denied",
    "outside": "outside the project",
    "binary": "binary",
    "unread": "the model did not read the diff",
    "long": "so long that the model may have read only a part",
}
_MAX_NAMES = 50


@dataclass
class Verdict:
    """The outcome of one review, filled in as it goes. Paths start at the repository's root."""

    fail_on: Severity | None
    change: str = ""
    """What was compared, in words."""
    summary: str = ""
    findings: list[Finding] = field(default_factory=list)
    not_reviewed: dict[str, Gap] = field(default_factory=dict)
    config_changes: list[ConfigChange] = field(default_factory=list)
    first_file: str = ""
    """A changed file, for a format that must put every finding somewhere."""
    error: str | None = None
    """Why there is no complete review."""
    run: str | None = None
    usage: Usage = field(default_factory=Usage)
    _error_code: int = 0

    def give_up(self, error: str, exit_code: int) -> None:
        self.error = error
        self._error_code = exit_code

    def fails(self, finding: Finding) -> bool:
        return self.fail_on is not None and rank(finding.severity) <= rank(self.fail_on)

    @property
    def status(self) -> Literal["passed", "failed", "incomplete"]:
        if self.error is not None:
            return "incomplete"
        if any(map(self.fails, self.findings)):
            return "failed"
        return "passed"

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "failed": 1, "incomplete": self._error_code or 1}[self.status]

    def conclusion(self) -> str:
        """One line on whether the gate is passed, and why."""
        if self.error is not None:
            return "Failed: the review is incomplete."
        if self.fail_on is None:
            return f"Passed, with {count(len(self.findings), 'finding')}: --fail-on is never."
        level = "critical" if self.fail_on == "critical" else f"{self.fail_on} or worse"
        if failing := list(filter(self.fails, self.findings)):
            return f"Failed: {count(len(failing), 'finding')}, {level}."
        return f"Passed: no finding is {level}."

    def warnings(self) -> Iterator[str]:
        """What a reader must know before relying on the findings."""
        for gap, words in _GAPS.items():
            paths = [path for path, reason in self.not_reviewed.items() if reason == gap]
            if paths:
                yield f"Not reviewed ({words}): {_listed(paths)}"
        if self.config_changes:
            described = describe_config_changes(self.config_changes)
            yield f"{described} Read them yourself."


def _listed(paths: list[str]) -> str:
    listed = ", ".join(paths[:_MAX_NAMES])
    if len(paths) > _MAX_NAMES:
        listed += f", and {len(paths) - _MAX_NAMES} more"
    return listed
