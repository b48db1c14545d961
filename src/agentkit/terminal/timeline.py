"""A run's transcript as `agentkit runs show` prints it."""

import json
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Any

from agentkit.runs.journal import as_line
from agentkit.terminal.screen import Screen

Entry = dict[str, Any]

_ROLES = {"prompt": "person", "reply": None, "question": "warning", "answer": "person"}
_INDENT = " " * len("00:00:00  ")


def show_timeline(entries: Iterable[Entry], screen: Screen) -> None:
    """Print each entry after its local time, and the date whenever that changes."""
    day: date | None = None
    for entry in _each_call_once(entries):
        text = _text_of(entry).strip("\n")
        if not text:
            continue
        moment = datetime.fromisoformat(entry["time"]).astimezone()
        if moment.date() != day:
            day = moment.date()
            screen.say(f"{moment:%Y-%m-%d %Z}", "muted")
        text = text.replace("\n", f"\n{_INDENT}")
        screen.say(f"{moment:%H:%M:%S}  {text}", _ROLES.get(entry["type"], "muted"))


def _each_call_once(entries: Iterable[Entry]) -> Iterator[Entry]:
    """A call is recorded when it parks, and again when it runs. Once is enough, if unchanged."""
    labels: dict[str, str] = {}
    for entry in entries:
        if entry["type"] == "call":
            is_repeat = labels.get(entry["id"]) == entry["label"] and entry["verdict"] != "deny"
            labels[entry["id"]] = entry["label"]
            if is_repeat:
                continue
        yield entry


def _text_of(entry: Entry) -> str:
    match entry:
        case {"type": "result", "status": "ok"}:
            first_line = entry["text"].strip().partition("\n")[0]
            return f"  ok: {entry.get('summary') or first_line}"
        case {"type": "end", "data": data}:
            return f"[{entry['status']}] {json.dumps(data, indent=2, ensure_ascii=False)}"
        case {"type": "end", "status": "done"}:
            return "[done]"
    return as_line(entry)
