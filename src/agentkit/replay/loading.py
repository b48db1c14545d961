"""Reading a run's folder into a `Recording`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from agentkit.engine.conversation import rebased
from agentkit.errors import UsageError
from agentkit.project.secrets.scrub import map_strings
from agentkit.replay.modes import add_modes
from agentkit.replay.recording import RecordedCall, Recording
from agentkit.replay.replies import add_replies, project_folders
from agentkit.replay.transcript import read_transcript
from agentkit.runs.record import Record


def load_recording(folder: Path, project: Path) -> Recording:
    """The run in `folder`, with its paths following a project that has moved."""
    recording = read_transcript(folder, Record.load(folder))
    origins = _origins(folder, recording)
    add_replies(recording)
    add_modes(recording, list(origins))
    old_folders = project_folders(recording)
    for call in recording.calls.values():
        for old in old_folders:
            _move(call, old, project)
        if call.turn.is_before_fork:  # It could read its own run's files, which are now these.
            for origin in origins:
                _move(call, str(origin), folder)
    _mark_earlier_forks(recording, origins)
    return recording


def _origins(folder: Path, recording: Recording) -> dict[Path, Record | None]:
    """The run that this one is a fork of, then the one that that is a fork of, and so on."""
    origins: dict[Path, Record | None] = {}
    record: Record | None = recording.record
    while record and record.forked_from:
        origin = folder.parent / Path(record.forked_from).name
        if origin in origins:
            break
        try:
            record = Record.load(origin)
        except (UsageError, OSError):  # It has been pruned.
            record = None
        origins[origin] = record
    return origins


def _mark_earlier_forks(recording: Recording, origins: dict[Path, Record | None]) -> None:
    for record in origins.values():
        if record and record.forked_from:
            for turn in recording.turns:
                if turn.began >= record.created:
                    turn.begins_fork = True
                    break


def _move(call: RecordedCall, old: str, new: Path) -> None:
    call.arguments = _moved(call.arguments, old, new)
    call.entries = _moved(call.entries, old, new)
    if call.answer and call.answer.arguments:
        call.answer = replace(call.answer, arguments=_moved(call.answer.arguments, old, new))


def _moved(value: Any, old: str, new: Path) -> Any:
    """`rebased` moves what is under a folder. A search may also name the folder itself."""
    return map_strings(rebased(value, old, new), lambda text: str(new) if text == old else text)
