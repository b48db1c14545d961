"""transcript.jsonl and session.log: what happened, for programs and for people."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentkit.inert import inert
from agentkit.project.files.storage import read_json, sync, write_json
from agentkit.project.secrets.scrub import Scrubber, map_strings
from agentkit.runs.answers import describe_entry
from agentkit.runs.lines import append_lines, append_text
from agentkit.runs.record import now

TRANSCRIPT = "transcript.jsonl"

# Transcripts hold these as reasons, and are read by them. So they must stay as they are.
POSTPONED = "Not run: an earlier call waits for a person"
PARKED_IN_SUBAGENT = "Not run yet: this has been put to a person"

_ARGUMENTS = "arguments"
_ARGUMENTS_FORMAT = 1
_KEPT_WHOLE = ("arguments", "received")
_KEPT = 2000
_KEPT_OF_A_DIFF = 200_000
_OWN_KEYS = (
    *("id", "verdict", "status", "level", "answered", "expires"),
    *("kind", "decided_by", "question", "images", "effect", "mode"),
)


class Journal:
    """Writes each entry, scrubbed, to both files."""

    def __init__(self, folder: Path, scrub: Scrubber) -> None:
        self._folder = folder
        self._scrub = scrub

    def write(self, kind: str, /, **fields: Any) -> None:
        entry = {"time": now(), "type": kind}
        for key, value in fields.items():
            if value is not None:
                entry[key] = value if key in _OWN_KEYS else self._scrub.data(value)
        if kind in ("call", "result"):  # After scrubbing: half a secret would not be recognised.
            entry = self._shortened(entry)
        append_lines(self._folder / TRANSCRIPT, [entry])
        if line := as_line(entry):
            append_text(self._folder / "session.log", inert(line) + "\n")

    def sync(self) -> None:
        """Wait until the disk has the transcript's entries."""
        sync(self._folder / TRANSCRIPT)

    def _shortened(self, whole: dict[str, Any]) -> dict[str, Any]:
        """An entry with its long texts cut. A call's are kept whole, in a file of their own."""
        entry: dict[str, Any] = map_strings(whole, shorten)
        if whole.get("diff"):
            entry["diff"] = shorten(whole["diff"], _KEPT_OF_A_DIFF)
        cut = {key: whole[key] for key in _KEPT_WHOLE if whole.get(key) != entry.get(key)}
        if cut:
            digest = hashlib.sha256(json.dumps(cut).encode()).hexdigest()
            entry["whole"] = f"{_ARGUMENTS}/{digest[:24]}.json"
            (self._folder / _ARGUMENTS).mkdir(mode=0o700, exist_ok=True)
            write_json(self._folder / entry["whole"], cut, _ARGUMENTS_FORMAT, durably=False)
        return entry


def whole_call(folder: Path, entry: Mapping[str, Any]) -> dict[str, Any]:
    """A `call` entry with its arguments uncut. Raises `UsageError` if they have been lost."""
    if "whole" not in entry:
        return dict(entry)
    stored = read_json(folder / _ARGUMENTS / Path(entry["whole"]).name, _ARGUMENTS_FORMAT)
    return {**entry, **{key: stored[key] for key in _KEPT_WHOLE if key in stored}}


def as_line(entry: Mapping[str, Any]) -> str:
    """A transcript entry as a person reads it."""
    who = f"[{entry['subagent']}] " if entry.get("subagent") else ""
    match entry["type"]:
        case "prompt":
            return f"\n> {shorten(entry['text'])}\n"
        case "reply":
            return f"{who}{entry['text']}"
        case "call":
            line = f"- {who}{entry['label']}"
            if entry.get("reason"):
                line += f"\n  {entry['verdict']}: {entry['reason']}"
            return line
        case "result" if entry["status"] == "error":
            return f"  failed: {entry['text']}"
        case "question":
            return f"? {entry['title']}\n{entry['detail']}".rstrip()
        case "answer":
            return f"  answer: {describe_entry(entry)}"
        case "notice":
            return f"! {entry['text']}"
        case "end" if entry["status"] != "done":
            return f"[{entry['status']}] {entry.get('error', '')}".rstrip()
    return ""


def shorten(text: str, length: int = _KEPT) -> str:
    if len(text) <= length:
        return text
    return f"{text[:length]}… ({len(text) - length} more characters)"
