"""Checking that findings point at lines that exist."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from agentkit import FileScope, RunInfo, ToolError, UsageError
from agentkit_review.coverage import Coverage
from agentkit_review.git import Git
from agentkit_review.patches import last_lines
from agentkit_review.report import Finding, count

_MAX_RETURNS = 2
"""How often in a turn a result is sent back. After that its findings are kept, and marked."""


class Locations:
    """Judges the results of one turn.

    For a known change, a line must be in its new version. Otherwise it may be in the working tree,
    in any revision that the git tools showed, or in a diff that the person sent.
    """

    def __init__(
        self, files: FileScope, run: RunInfo, coverage: Coverage, git_timeout: float
    ) -> None:
        self._files = files
        self._run = run
        self._coverage = coverage
        self._git_timeout = git_timeout
        self._returns = 0

    def check(self, findings: Sequence[Finding]) -> None:
        """Mark each finding. Raises `ValueError`, for the model, while it has tries left."""
        problems = []
        for finding in findings:
            finding.file = self._files.shown(finding.file)
            problem = self._problem_with(finding)
            finding.location_exists = problem is None
            if problem:
                problems.append(problem)
        if problems and self._returns < _MAX_RETURNS and not self._is_about_plain_input():
            self._returns += 1
            raise ValueError(
                f"{' '.join(problems)} Give the result again, with each path from the project's "
                "folder and each line from the new version. Leave `line` out if none fits, and "
                "keep every finding that is real."
            )

    def left_out_of_prompt(self) -> list[str]:
        """The denied files that the host took out of the latest message's diff."""
        return list(self._prompts[-1].get("left_out", ())) if self._prompts else []

    def _problem_with(self, finding: Finding) -> str | None:
        longest = None
        for length in self._lengths(finding.file):
            if length >= (finding.line or 0):
                return None
            longest = max(length, longest or 0)
        if longest is None:
            return f"There is no file {finding.file!r}."
        return f"{finding.file!r} has {count(longest, 'line')}, so no line {finding.line}."

    def _lengths(self, path: str) -> Iterator[int]:
        """The number of lines in each version of a file that a finding could mean."""
        subject = self._coverage.subject
        if path in self._coverage.changed:
            yield 0  # Even a deleted file can be the subject of a finding.
        # The length of a file that is withheld is not for the model to learn.
        if path not in self._coverage.withheld and self._files.can_read(path):
            if subject is None or subject.working_tree:
                yield from self._length_on_disk(path)
            for revision in tuple(self._coverage.revisions):
                yield from self._length_at(revision, path)
        if subject is None and path in self._files_in_prompts:
            yield self._files_in_prompts[path]

    def _length_on_disk(self, path: str) -> Iterator[int]:
        file = self._files.project / path
        with suppress(OSError):
            if file.is_file():
                with file.open("rb") as lines:
                    length = sum(1 for _line in lines)
                yield length

    def _length_at(self, revision: str, path: str) -> Iterator[int]:
        with suppress(ToolError):
            git = Git(self._files.project, self._git_timeout)
            from_root = os.path.relpath(self._files.project / path, git.root)
            text = git.run("cat-file", "blob", f"{revision}:{from_root}")
            length = text.count("\n")
            if text and not text.endswith("\n"):
                length += 1
            yield length

    def _is_about_plain_input(self) -> bool:
        """Whether the person piped in something that is no diff, where no answer would fit."""
        if self._coverage.subject or self._files_in_prompts:
            return False
        return any("typed" in prompt for prompt in self._prompts)

    @cached_property
    def _files_in_prompts(self) -> dict[str, int]:
        return last_lines("\n".join(prompt["text"] for prompt in self._prompts))

    @cached_property
    def _prompts(self) -> list[dict[str, str]]:
        """The transcript's entry for each message. One with piped text has the key `typed`."""
        from agentkit.runs import find_run  # Every command imports the plugin, and few get here.

        try:
            run = find_run(self._run.id, self._files.project)
        except UsageError:
            return []
        return [entry for entry in run.transcript() if entry["type"] == "prompt"]
