"""events.jsonl: every event of a run, written by whichever process holds it.

An event's id is the offset in the file at which its line ends.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path

from agentkit.events import Event, to_dict
from agentkit.runs.lines import append_lines

EVENTS = "events.jsonl"


def log_event(folder: Path, event: Event) -> None:
    """Add an event. On a full disk it is lost, and the turn fails when it next saves the run."""
    with suppress(OSError):
        append_lines(folder / EVENTS, [to_dict(event)])


def latest_id(folder: Path) -> int:
    try:
        return os.stat(f"{folder}/{EVENTS}").st_size  # noqa: PTH116 (followers ask very often)
    except FileNotFoundError:
        return 0


def ends_mid_turn(folder: Path) -> bool:
    """Whether the log has events, and the last is anything but a complete result."""
    for _id, start, is_whole in _backwards(folder):
        return not (is_whole and start.startswith(b'{"type": "result"'))
    return False


def id_before_reply(folder: Path) -> int:
    """The id after which to follow a run, so as to get the whole of the reply that is arriving."""
    for id, start, is_whole in _backwards(folder):
        if is_whole and not start.startswith(b'{"type": "text"'):
            return id
    return 0


def _backwards(folder: Path) -> Iterator[tuple[int, bytes, bool]]:
    """Each line's id, its first bytes and whether it is whole, from the last line to the first."""
    if not latest_id(folder):
        return
    with (folder / EVENTS).open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as lines:
        end = len(lines)
        while end:
            start = lines.rfind(b"\n", 0, end - 1) + 1
            yield end, lines[start : min(end, start + 32)], lines[end - 1 : end] == b"\n"
            end = start
