"""What a review has seen of a change, and what it has not."""

import os
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

from agentkit_review.config_files import CONFIG_NAME
from agentkit_review.report import ConfigChange, Finding
from agentkit_review.revisions import Comparison

Gap = Literal["hidden", "denied", "config", "outside", "binary", "unread", "long"]
"""Why the model did not get all of a changed file. The README explains each."""

_HIDDEN = (
    "This file was not reviewed, and no denial from before the change names it. The change denies "
    "it, gives it a name that is always denied, or ties it by a link or a copy to a file that is "
    "denied or outside the project."
)
_REMEDY = "Review it yourself. If it should be denied, add it to denied_paths in an earlier change."


@dataclass
class Coverage:
    """Filled in by the git tools in one turn. Paths start at the project's folder."""

    subject: Comparison | None = None
    """The one change under review, if that is known. Others are only background."""
    suspect_denials: set[str] = field(default_factory=set)
    """The `denied_paths` in force that may have come with the subject."""
    withheld: dict[str, Gap] = field(default_factory=dict)
    changed: set[str] = field(default_factory=set)
    """The changed files that the model may see."""
    binary: set[str] = field(default_factory=set)
    untracked: set[str] = field(default_factory=set)
    shown: set[str] = field(default_factory=set)
    """Those whose diff the model was given."""
    long: set[str] = field(default_factory=set)
    """Those of them whose diff is more than one tool result holds."""
    config_keys: dict[str, list[str]] = field(default_factory=dict)
    """The changed files of settings or instructions, and for an agentkit.toml its changed keys."""
    revisions: set[str] = field(default_factory=set)
    """Where a finding's line may be, besides the working tree."""

    def follows(self, comparison: Comparison) -> bool:
        """Whether what is learnt of a comparison belongs here."""
        return self.subject is None or self.subject.command == comparison.command

    def note_piped(self, left_out: list[str]) -> None:
        """Record what a piped diff lost. If it alters a config, any denial may be its own."""
        configs = [path for path in left_out if PurePosixPath(path).name.lower() == CONFIG_NAME]
        for path in left_out:
            if path in configs:
                self.config_keys.setdefault(path, [])
                self.withheld.setdefault(path, "config")
            else:
                self.withheld.setdefault(path, "hidden" if configs else "denied")

    def gaps(self) -> dict[str, Gap]:
        """Each changed file that the model did not get in full, sorted, with the reason."""
        gaps: dict[str, Gap] = dict.fromkeys(self.changed - self.shown, "unread")
        gaps |= dict.fromkeys(self.long, "long")
        gaps |= dict.fromkeys(self.binary, "binary")
        gaps |= self.withheld
        return dict(sorted(gaps.items()))

    def hidden_findings(self) -> list[Finding]:
        """A finding for each file that the change itself keeps from the model."""
        findings = []
        for path, gap in sorted(self.withheld.items()):
            if gap == "hidden":
                finding = Finding(
                    file=_as_utf8(path), severity="critical", reason=_HIDDEN, suggestion=_REMEDY
                )
                findings.append(finding)
        return findings

    def config_changes(self) -> list[ConfigChange]:
        changes = []
        for path, keys in sorted(self.config_keys.items()):
            changes.append(ConfigChange(file=_as_utf8(path), keys=keys))
        return changes


def _as_utf8(path: str) -> str:
    """A file's name can be any bytes, and a result must be JSON."""
    return os.fsencode(path).decode(errors="replace")
