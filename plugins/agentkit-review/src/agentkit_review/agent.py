"""The reviewer: its settings, and the tools that the model sees."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, computed_field, model_validator

from agentkit import AgentSpec, Config, Finding, ToolError, tool
from agentkit.events import Event, Start
from agentkit_review.coverage import Coverage
from agentkit_review.git import Git
from agentkit_review.lineage import Lineage
from agentkit_review.locations import Locations
from agentkit_review.report import ConfigChange, Review, Severity, render, worst_first
from agentkit_review.report import Finding as ReviewFinding
from agentkit_review.revisions import commit_id
from agentkit_review.view import View

_Revisions = Annotated[
    str,
    Field(description="A range such as main..HEAD, or one commit. Empty for uncommitted changes."),
]
_Line = Annotated[int, Field(ge=1, le=10_000_000)]


class ReviewConfig(Config):
    """The table `[agents.review.config]`. The wizard asks each field's docstring."""

    guidelines: str = ""
    """What should the reviewer look for, or leave alone, in this project?"""
    min_severity: Severity = "minor"
    """The least severe finding worth reporting: critical, major or minor."""
    git_timeout: float = Field(default=60, gt=0, le=3600)
    """Seconds that one call of a git tool may take."""
    history_depth: int = Field(default=5000, ge=1, le=10_000_000)
    """How many commits to search for other names of a denied file."""


def _subject(arguments: Mapping[str, Any]) -> str:
    """What a call compares, for its label."""
    default = "staged changes" if arguments.get("staged") else "uncommitted changes"
    return str(arguments.get("revisions") or default)


def _log_label(arguments: Mapping[str, Any]) -> str:
    subject = arguments.get("path") or arguments.get("revisions") or "HEAD"
    return f"Reading the log of {subject}"


def _first_line(text: str) -> str:
    return text.partition("\n")[0]


class Reviewer(AgentSpec[ReviewConfig]):
    """Reviews a piped diff, a revision range or uncommitted work."""

    name = "review"
    prompt = Path("prompt.md")
    builtin_tools = ("Read", "Grep", "Glob")
    project_instructions = True
    # A rebase or rerere leaves plain copies of any file there, within reach of Read and Grep.
    denied_paths = (".git",)

    def __init__(self) -> None:
        self._coverage = Coverage()
        self._locations: Locations | None = None
        self._lock = threading.Lock()

    @cached_property
    def output(self) -> type[Review]:  # type: ignore[override]
        """`Review`, with its findings checked, and with what the git tools saw in this turn."""
        reviewer = self

        class Result(Review):
            """A review, or the answer to a question about one."""

            @model_validator(mode="after")
            def _check_findings(self) -> Self:
                self.findings = reviewer._checked(self)
                return self

            # These are computed, so that the model can neither forget them nor make them up.
            @computed_field  # type: ignore[prop-decorator]
            @property
            def withheld_files(self) -> int:
                return len(reviewer._coverage.withheld)

            @computed_field  # type: ignore[prop-decorator]
            @property
            def config_changes(self) -> list[ConfigChange]:
                return reviewer._coverage.config_changes()

        return Result

    def format_output(self, output: Review) -> str:
        return render(output, len(self._coverage.withheld), self._coverage.config_changes())

    def on_event(self, event: Event) -> None:
        if isinstance(event, Start):
            self._coverage = Coverage()
            self._locations = None

    def check(self) -> Iterator[Finding]:
        try:
            commit_id(Git(self.files.project, self.config.git_timeout), "HEAD")
        except ToolError as error:
            yield Finding("warning", f"The git tools will fail, but a piped diff works. {error}")
        else:
            yield Finding("ok", "git can read the repository.")

    @tool(
        effect="read",
        label=lambda args: f"Listing files in {_subject(args)}",
        result_line=_first_line,
    )
    def git_changed_files(self, revisions: _Revisions = "", staged: bool = False) -> str:
        """List changed files: A added, M modified, D deleted, R renamed, T retyped, ? untracked."""
        with self._view() as view:
            return view.changed_files(revisions, staged)

    @tool(effect="read", label=lambda args: f"Diffing {_subject(args)}", result_line=_first_line)
    def git_diff(
        self,
        revisions: _Revisions = "",
        staged: bool = False,
        paths: tuple[str, ...] = (),
        context_lines: Annotated[int, Field(ge=0, le=200)] = 5,
    ) -> str:
        """Show a change as a unified diff. `paths` narrows it to files or folders, not globs."""
        allowed = [self.files.for_reading(path) for path in paths]
        with self._view() as view:
            return view.diff(revisions, staged, allowed, context_lines)

    @tool(effect="read", label=_log_label, result_line=_first_line)
    def git_log(
        self,
        revisions: str = "HEAD",
        path: str = "",
        limit: Annotated[int, Field(ge=1, le=200)] = 20,
    ) -> str:
        """List the commits in a range, or back from a revision."""
        allowed = self.files.for_reading(path) if path else None
        with self._view() as view:
            return view.log(revisions, allowed, limit)

    @tool(
        effect="read",
        label=lambda args: f"Reading {args.get('path')} at {args.get('revision', 'HEAD')}",
        result_line=_first_line,
    )
    def git_show(
        self, path: str, revision: str = "HEAD", start_line: _Line = 1, lines: _Line = 1000
    ) -> str:
        """Read a file as it was at a revision."""
        allowed = self.files.for_reading(path)
        with self._view() as view:
            return view.show(allowed, revision, start_line, lines)

    @tool(effect="read", label="Tracing who changed {path}", result_line=_first_line)
    def git_blame(
        self,
        path: str,
        revision: str = "HEAD",
        start_line: _Line = 1,
        lines: Annotated[int, Field(ge=1, le=1000)] = 100,
    ) -> str:
        """Show the commit that last changed each line."""
        allowed = self.files.for_reading(path)
        with self._view() as view:
            return view.blame(allowed, revision, start_line, lines)

    def _checked(self, review: Review) -> list[ReviewFinding]:
        """The model's findings, each marked if its line is missing, and one for each hidden file.

        Raises `ValueError` to send the result back.
        """
        if self._locations is None:
            timeout = self.config.git_timeout
            self._locations = Locations(self.files, self.run, self._coverage, timeout)
        self._coverage.note_piped(self._locations.left_out_of_prompt())
        self._locations.check(review.findings)
        return worst_first([*review.findings, *self._coverage.hidden_findings()])

    @cached_property
    def _lineage(self) -> Lineage:
        return Lineage(self.files.is_denied, self.config.history_depth)

    @contextmanager
    def _view(self) -> Iterator[View]:
        """The repository, for the length of one tool call."""
        # Parallel calls run in threads, and must not meet a half-built lineage.
        with self._lock:
            yield View(
                git=Git(self.files.project, self.config.git_timeout),
                project=self.files.project,
                can_read=self.files.can_read,
                lineage=self._lineage,
                denied_paths=self.settings.denied_paths,
                coverage=self._coverage,
            )
