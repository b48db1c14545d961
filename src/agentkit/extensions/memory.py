"""What an agent knows of its user, across projects. Each entry is the person's own words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import quote as escape

from filelock import FileLock

from agentkit import ToolError, UsageError, tool
from agentkit.extending import Extension, SlashCommand, read_json, write_json
from agentkit.i18n import _

FORMAT = 1
MAX_ENTRY_LENGTH = 1000
NOTE_BYTES = 2000

_MAX_RECALLED = 30


class Memory(Extension):
    """Remembers what the user said, in one JSON file for each agent."""

    def unavailable(self) -> str | None:
        try:
            self._load()
        except UsageError as error:
            return str(error)
        return None

    def prompt(self) -> str:
        return "# Memory\nUse remember for lasting facts and wishes of the person's."

    def standing_note(self) -> str:
        lines = self._lines_for_note()
        if not lines:
            return ""
        return "What the person has told you before, newest first:\n" + "\n".join(lines)

    def commands(self) -> Iterator[SlashCommand]:
        help_text = _("List what is remembered, or: /memory forget NUMBER")
        yield SlashCommand("memory", help_text, self._memory_command, is_prompt=False)

    @tool(effect="write", label=lambda args: _("Remember: {text}", text=args["quote"]))
    def remember(self, quote: str) -> str:
        """Keep something that the person said in this run. Quote their words exactly."""
        said = self._sentences_with(quote)
        if len(said) > MAX_ENTRY_LENGTH:
            raise ToolError("That passage is too long to remember. Ask the person for the gist.")
        with self._editing() as stored:
            if all(entry["text"] != said for entry in stored["entries"]):
                new = {"id": stored["next"], "date": str(date.today()), "text": said}
                stored["entries"].append(new)
                stored["next"] += 1
        return f"Remembered: {said}"

    @tool(effect="read", label=lambda args: _("Search the memory"))
    def recall(self, query: str = "") -> str:
        """Find what the person has told you before."""
        words = query.casefold().split()

        def score(line: str) -> int:
            return sum(word in line.casefold() for word in words)

        lines = self._entry_lines()
        if words:
            lines = sorted(filter(score, lines), key=score, reverse=True)
        return "\n".join(lines[:_MAX_RECALLED]) or "Nothing is remembered of that."

    @tool(effect="write", label=lambda args: _("Forget entry {number}", number=args["number"]))
    def forget(self, number: int) -> str:
        """Drop an entry that the person wants gone, or has contradicted."""
        with self._editing() as stored:
            kept = [entry for entry in stored["entries"] if entry["id"] != number]
            if kept == stored["entries"]:
                raise ToolError(_("There is no entry {number}.", number=number))
            stored["entries"] = kept
        return _("Forgotten.")

    async def _memory_command(self, arguments: str) -> str:
        if match := re.fullmatch(r"forget #?(\d{1,9})", arguments):
            return self.forget(int(match[1]))
        return "\n".join(self._entry_lines()) or _("Nothing is remembered yet.")

    def _sentences_with(self, quote: str) -> str:
        """Find a quote in what the person said, and return the sentences that contain it.

        They are kept whole, so that a partial quote cannot turn "never do X" into "do X".
        """
        pattern = r"\s+".join(map(re.escape, quote.split()))
        for said in reversed(self.session.said_by_person()):
            match = re.search(pattern, said, re.IGNORECASE)
            if pattern and match:
                return _sentences_around(match)
        raise ToolError("The person did not say that in this run. Only their own words are kept.")

    def _entry_lines(self) -> list[str]:
        """One line for each entry, newest first."""
        entries = reversed(self._load()["entries"])
        return [f"- #{entry['id']} ({entry['date']}) {entry['text']}" for entry in entries]

    def _lines_for_note(self) -> list[str]:
        """The newest entries that fit in `NOTE_BYTES`."""
        lines = []
        size = 0
        for line in self._entry_lines():
            size += len(line.encode()) + 1
            if size > NOTE_BYTES:
                break
            lines.append(line)
        return lines

    @property
    def _file(self) -> Path:
        return self.data_dir / f"{escape(self.agent.name, safe='')}.json"

    def _load(self) -> dict[str, Any]:
        if not self._file.exists():
            return {"next": 1, "entries": []}
        return read_json(self._file, FORMAT)

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        """Lock and load the file, and save it again unless the block raises."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.data_dir / ".lock"):
            stored = self._load()
            yield stored
            write_json(self._file, stored, FORMAT)


def _sentences_around(match: re.Match[str]) -> str:
    """Widen a match to whole sentences, on one line."""
    text = match.string
    start = 0
    end = len(text)
    for sentence_end in re.finditer(r"[.!?](?=\s)|[\n。]", text):
        boundary = sentence_end.end()
        if boundary <= match.start():
            start = boundary
        elif boundary >= match.end():
            end = boundary
            break
    return " ".join(text[start:end].split())
