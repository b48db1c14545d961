"""Choosing runs by agent, status, time and what was said in them."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Self, get_args

from pydantic import TypeAdapter, ValidationError

from agentkit.errors import UsageError, nearest
from agentkit.events import Status
from agentkit.project.files.workspace import Workspace
from agentkit.runs import folder as folders
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.reading import Run, read_runs
from agentkit.spec.settings import Duration

STATUSES = ("running", *get_args(Status))

_SAID = {
    "prompt": ("text",),
    "reply": ("text",),
    "question": ("title", "detail"),
    "answer": ("text", "meaning"),
    "end": ("text", "error"),
}
"""The fields of each kind of transcript entry that a search covers."""


@dataclass(frozen=True)
class RunFilter:
    """Which runs are wanted. A condition that is None holds for all."""

    agent: str | None = None
    status: str | None = None
    since: datetime | None = None
    """They have been at work at that moment or later."""
    search: str | None = None

    @classmethod
    def parse(
        cls, agent: str | None, status: str | None, since: str | None, search: str | None
    ) -> Self:
        """A filter from what a person typed. Raises `UsageError` for a wrong status or time."""
        status = status.lower() if status else None
        if status and status not in STATUSES:
            raise UsageError(f"There is no status '{status[:99]}'. {nearest(status, STATUSES)}")
        moment = parse_since(since) if since else None
        return cls(agent or None, status, moment, search or None)

    @property
    def is_empty(self) -> bool:
        return self == RunFilter()

    def select(self, workspace: Workspace, before: str | None = None) -> Iterator[Run]:
        """The project's runs that match, newest first. With `before`, those older than that id."""
        ids = folders.ids_having("run.json", workspace)
        if before:
            ids = (id for id in ids if id < before)
        root = folders.runs_dir(workspace)
        candidates = (
            id
            for id in ids
            if self._names(id) or self._may_have_been_said(f"{root}/{id}/{TRANSCRIPT}")
        )
        return filter(self.matches, read_runs(workspace, candidates))

    def matches(self, run: Run) -> bool:
        if self.agent and run.agent.casefold() != self.agent.casefold():
            return False
        if self.status and run.status != self.status:
            return False
        if self.since and run.updated < self.since and run.status != "running":
            return False
        if not self.search or self._names(run.id):
            return True
        return any(map(self._has_words, run.transcript()))

    def _names(self, id: str) -> bool:
        """Whether the search is the start of that id. A year or a date alone is taken as words."""
        return "-" in self._words and id.startswith(self._words.strip())

    def _has_words(self, entry: dict[str, Any]) -> bool:
        texts = [str(entry.get(key, "")) for key in _SAID.get(entry.get("type", ""), ())]
        if "data" in entry:
            texts.append(json.dumps(entry["data"], ensure_ascii=False))
        return any(self._words in folded(text) for text in texts)

    def _may_have_been_said(self, transcript: str) -> bool:
        """A quick look at the whole file, which spares parsing nearly all that do not match."""
        if not self._longest_plain_word:
            return True
        try:
            with open(transcript, "rb") as file:  # noqa: PTH123 (a Path costs as much as the read)
                content = file.read()
        except OSError:
            return False
        return self._longest_plain_word in folded(content.decode("unicode_escape", "replace"))

    @cached_property
    def _words(self) -> str:
        return folded(self.search or "")

    @cached_property
    def _longest_plain_word(self) -> str:
        """A part of the search that reads the same in a file of JSON, once that is unescaped."""
        words = re.findall(r'[^\s"\\\ud800-\U0010ffff]+', self._words)
        return max(words, key=len, default="")


def parse_since(text: str) -> datetime:
    """A moment, given as a duration before now or as a local date or time."""
    try:
        seconds = TypeAdapter(Duration).validate_python(text)
        return datetime.now(UTC) - timedelta(seconds=seconds)
    except ValidationError:
        pass
    try:
        return datetime.fromisoformat(text.strip()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            "since: give a duration such as 90m, 12h or 7d, or a date such as 2026-03-01."
        ) from None


def folded(text: str) -> str:
    """Text in which case, and how an accent was typed, make no difference."""
    return unicodedata.normalize("NFC", text).casefold()
