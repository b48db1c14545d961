"""The slash commands: the session's, and three for what it otherwise does only by a method."""

import re
from collections.abc import Mapping

from acp import schema

from agentkit import Session
from agentkit.runs import find_run
from agentkit_acp.text import fenced, one_line

COMPACT = "/compact"
DIFF = "/diff"
UNDO = "/undo"

_OWN = {
    COMPACT: "Summarise the conversation, to free context",
    DIFF: "Show what this run has changed",
    UNDO: "Restore the files of the latest change",
}


def is_command(typed: str) -> bool:
    """Whether the text starts with `/name`, and not with a path such as `/etc/hosts`."""
    return bool(re.match(r"/[^\s/]+(\s|$)", typed))


def listing(session_commands: Mapping[str, str]) -> schema.AvailableCommandsUpdate:
    commands = []
    for line, about in _OWN.items():
        commands.append(schema.AvailableCommand(name=line.removeprefix("/"), description=about))
    takes_text = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint="arguments"))
    for name, about in session_commands.items():
        if f"/{name}" not in _OWN:
            command = schema.AvailableCommand(
                name=one_line(name), description=one_line(about), input=takes_text
            )
            commands.append(command)
    return schema.AvailableCommandsUpdate(available_commands=commands)


def diff(session: Session) -> str:
    """What the run has changed, as markdown."""
    patch = find_run(session.id, session.agent.settings.project).diff()
    return fenced(patch) if patch else "No file has been changed."


async def undo(session: Session) -> list[str]:
    """Undo a turn, and say what was restored and what was left out. The transcript has both."""
    run = find_run(session.id, session.agent.settings.project)
    length_before = len(list(run.transcript()))
    await session.undo()
    sentences = []
    for entry in list(run.transcript())[length_before:]:
        if entry["type"] == "notice":
            sentences.append(entry["text"])
    return sentences or ["There is nothing to undo."]
