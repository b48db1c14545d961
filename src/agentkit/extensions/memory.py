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
PROMPT_BYTES = 2000

_RECALLED = 30


class Memory(Extension):
    def unavailable(self) -> str | None:
        try:
            self._stored()
        except UsageError as damage:
            return str(damage)
        return None

    def prompt(self) -> str:
        lines, room = [], PROMPT_BYTES
        for line in self._lines():
            if (room := room - len(line.encode()) - 1) < 0:
                break
            lines.append(line)
        known = (
            "\n".join(["What they have told you before, newest first:", *lines]) if lines else ""
        )
        return (
            f"# Memory\nUse remember for lasting facts and wishes of the person's. {known}".strip()
        )

    def commands(self) -> Iterator[SlashCommand]:
        about = _("List what is remembered, or: /memory forget NUMBER")
        yield SlashCommand("memory", about, self._command, is_prompt=False)

    @tool(effect="write", label=lambda a: _("Remember: {text}", text=a["quote"]))
    def remember(self, quote: str) -> str:
        """Keep something that the person said in this run. Quote their words exactly."""
        said = self._sentences_with(quote)
        if len(said) > MAX_ENTRY_LENGTH:
            raise ToolError("That passage is too long to remember. Ask the person for the gist.")
        with self._changing() as stored:
            if all(entry["text"] != said for entry in stored["entries"]):
                stored["entries"].append(
                    {"id": stored["next"], "date": str(date.today()), "text": said}
                )
                stored["next"] += 1
        return f"Remembered: {said}"

    @tool(effect="read", label=lambda a: _("Search the memory"))
    def recall(self, query: str = "") -> str:
        """Find what the person has told you before."""
        words = query.casefold().split()
        scored = [(sum(word in line.casefold() for word in words), line) for line in self._lines()]
        best = sorted((pair for pair in scored if pair[0] or not words), key=lambda pair: -pair[0])
        return (
            "\n".join(line for _score, line in best[:_RECALLED]) or "Nothing is remembered of that."
        )

    @tool(effect="write", label=lambda a: _("Forget entry {number}", number=a["number"]))
    def forget(self, number: int) -> str:
        """Drop an entry that the person wants gone, or has contradicted."""
        with self._changing() as stored:
            kept = [entry for entry in stored["entries"] if entry["id"] != number]
            if kept == stored["entries"]:
                raise ToolError(_("There is no entry {number}.", number=number))
            stored["entries"] = kept
        return _("Forgotten.")

    async def _command(self, arguments: str) -> str:
        if wanted := re.fullmatch(r"forget #?(\d{1,9})", arguments):
            return self.forget(int(wanted[1]))
        return "\n".join(self._lines()) or _("Nothing is remembered yet.")

    def _sentences_with(self, quote: str) -> str:
        """Whole sentences, so that a cut cannot turn "never do X" into "do X"."""
        pattern = r"\s+".join(map(re.escape, quote.split()))
        for said in reversed(self.session.said_by_person()):
            if pattern and (found := re.search(pattern, said, re.IGNORECASE)):
                ends = [0, *(m.end() for m in re.finditer(r"[.!?](?=\s)|[\n。]", said)), len(said)]
                start = max(end for end in ends if end <= found.start())
                return " ".join(said[start : min(e for e in ends if e >= found.end())].split())
        raise ToolError("The person did not say that in this run. Only their own words are kept.")

    def _lines(self) -> list[str]:
        return [
            f"- #{e['id']} ({e['date']}) {e['text']}" for e in reversed(self._stored()["entries"])
        ]

    @property
    def _file(self) -> Path:
        return self.data_dir / f"{escape(self.agent.name, safe='')}.json"

    def _stored(self) -> dict[str, Any]:
        return read_json(self._file, FORMAT) if self._file.exists() else {"next": 1, "entries": []}

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Any]]:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.data_dir / ".lock"):
            stored = self._stored()
            yield stored
            write_json(self._file, stored, FORMAT)
