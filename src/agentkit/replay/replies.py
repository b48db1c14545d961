"""What the engine's conversation adds to a transcript: whole replies, and whole results."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agentkit.engine.conversation import FILE
from agentkit.gates.paths import WRITES
from agentkit.replay.recording import RecordedCall, RecordedReply, Recording
from agentkit.runs.lines import read_lines

_CUT = re.compile(r"… \(\d+ more characters\)")


@dataclass
class _Conversation:
    """The main agent's conversation, or one subagent's."""

    task: str | None = None
    replies: dict[str, RecordedReply] = field(default_factory=dict)
    """By the id of the message, whose blocks are stored one to a line."""


def add_replies(recording: Recording) -> None:
    """Group the calls into the replies that made them. One that no reply holds gets its own."""
    folder = recording.folder
    placed: set[str] = set()
    main = _read(folder / FILE, recording, placed)
    for reply in main.replies.values():
        if reply.calls:
            reply.calls[0].turn.replies.append(reply)
    for path in sorted(folder.glob("subagents/**/*.jsonl")):
        _add_task(_read(path, recording, placed), recording)
    for call in recording.calls.values():
        if call.id not in placed:
            call.is_cut = bool(_CUT.search(str(call.arguments)))
            _place_alone(call, recording)
    for turn in recording.turns:
        turn.replies.sort(key=lambda reply: reply.calls[0].position)


def project_folders(recording: Recording) -> set[str]:
    """Each folder that the project has been in while the run went on."""
    return {entry["cwd"] for entry in read_lines(recording.folder / FILE) if "cwd" in entry}


def _add_task(conversation: _Conversation, recording: Recording) -> None:
    if conversation.task is None:
        return
    replies = list(conversation.replies.values())
    with_calls = [reply for reply in replies if reply.calls]
    for reply in with_calls:
        for call in reply.calls:
            call.task = conversation.task
    report = replies[-1].text if replies and not replies[-1].calls else ""
    recording.tasks[conversation.task] = [*with_calls, RecordedReply(report)]


def _place_alone(call: RecordedCall, recording: Recording) -> None:
    """For a call that a crash, or damage, kept out of the conversation."""
    if call.is_direct:
        return
    reply = RecordedReply(calls=[call])
    if call.subagent is None:
        call.turn.replies.append(reply)
        return
    for earlier in reversed(call.turn.calls[: call.turn.calls.index(call)]):
        if earlier.tool == "Agent" and earlier.arguments.get("subagent_type") == call.subagent:
            call.task = earlier.id
            recording.tasks.setdefault(earlier.id, [RecordedReply()]).insert(-1, reply)
            return


def _read(path: Path, recording: Recording, placed: set[str]) -> _Conversation:
    conversation = _Conversation()
    for entry in read_lines(path):
        match entry:
            case {"type": "agent_metadata", "toolUseId": str(task)}:
                conversation.task = task
            case {"type": "assistant", "message": {"id": str(id), "content": list(blocks)}}:
                reply = conversation.replies.setdefault(id, RecordedReply())
                for block in blocks:
                    _add_block(block, reply, recording, placed, entry.get("cwd", ""))
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    _restore_result(block, recording)
    return conversation


def _add_block(
    block: object, reply: RecordedReply, recording: Recording, placed: set[str], cwd: str
) -> None:
    match block:
        case {"type": "text", "text": str(text)}:
            reply.text += text
        case {"type": "tool_use", "id": str(id), "name": str(tool), "input": dict(given)}:
            call = recording.calls.get(id)
            if call is None and id not in placed:
                recording.gaps.append(f"A call of {tool}, which has no verdict on record.")
            elif call and id not in placed:
                call.tool = tool
                call.arguments = _as_given(call, given, cwd)
                reply.calls.append(call)
            placed.add(id)


def _as_given(call: RecordedCall, given: dict[str, Any], cwd: str) -> dict[str, Any]:
    """The arguments that the gates first saw.

    For its own tools the engine adds defaults and makes paths absolute, which a stand-in does not.
    """
    if call.tool.startswith("mcp__"):
        return given
    changed = {}
    if call.answer and not call.has_parked:
        changed = dict(call.answer.arguments or {})
    arguments = {name: value for name, value in call.arguments.items() if name not in changed}
    for name, value in given.items():
        if name not in arguments and name in WRITES.values():
            arguments[name] = os.path.normpath(Path(cwd, str(value)))
        elif name not in arguments or _CUT.search(str(arguments[name])):
            arguments[name] = value
    return arguments


def _restore_result(block: object, recording: Recording) -> None:
    """The transcript keeps only the start of a long result."""
    match block:
        case {"type": "tool_result", "tool_use_id": str(id), "content": content}:
            call = recording.calls.get(id)
            if call and call.result and _CUT.search(call.result.text):
                call.result = replace(call.result, text=_text_of(content))


def _text_of(content: str | list[dict[str, Any]]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content)
