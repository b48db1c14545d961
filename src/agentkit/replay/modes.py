"""The mode that each call was judged in. A run's options keep only the latest."""

from collections.abc import Iterator
from pathlib import Path

from agentkit.replay.recording import RecordedCall, Recording
from agentkit.runs.event_log import EVENTS
from agentkit.runs.lines import read_lines
from agentkit.spec.settings import Mode


def add_modes(recording: Recording, origins: list[Path]) -> None:
    """Where the transcript does not give one, take the mode that the call's turn started in.

    `origins` are the folders of the runs that this one is a fork of.
    """
    logged: dict[str, list[Mode]] = {}
    for folder in (*reversed(origins), recording.folder):
        for call, mode in _in_event_log(folder, recording):
            logged.setdefault(call.id, []).append(mode)
    unknown = 0
    left_plan_in = None
    for call in recording.calls.values():
        modes = _modes_of(call, logged.get(call.id, []))
        if modes:
            call.modes = modes
        elif call.turn is not left_plan_in:
            unknown += 1
        if call.is_approved_plan:
            left_plan_in = call.settled_in
    if unknown:
        latest = recording.record.options.get("mode")
        recording.gaps.append(
            f"The mode of {unknown} of its calls, which was not recorded. "
            f"They were judged in the last that was, or else in {latest}."
        )


def _modes_of(call: RecordedCall, logged: list[Mode]) -> list[Mode]:
    """When it was first judged, and when it was settled. Empty if neither is known."""
    first = call.entries[0].get("mode") or next(iter(logged), None)
    last = call.decision.get("mode") or next(reversed(logged), None)
    return [mode for mode in (first, last) if mode]


def _in_event_log(folder: Path, recording: Recording) -> Iterator[tuple[RecordedCall, Mode]]:
    """Each time that a call was announced, with the mode that its turn had started in."""
    mode = None
    for event in read_lines(folder / EVENTS):
        if event.get("type") == "start":
            mode = event.get("mode")
        call = recording.calls.get(event.get("id", ""))
        if call and mode and event.get("type") == "tool_call":
            yield call, mode
        if call and event.get("type") == "tool_result" and call.is_approved_plan:
            mode = None  # The replay leaves plan mode by itself.
