"""The host's notes that go to the model ahead of a message.

Whatever changes from run to run goes here, and not in the system prompt. A changed prompt costs a
server its cache, and a model its earlier thinking.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from agentkit.errors import blaming
from agentkit.supervision.message import Block, note_block
from agentkit.supervision.state import RunState


@dataclass(frozen=True)
class Notes:
    """The notes for one message."""

    blocks: list[Block]
    standing: dict[str, str]
    """A digest of each extension's or server's standing note, by its name."""

    def mark_sent(self, state: RunState) -> None:
        state.record.notes = []
        state.record.standing_notes = self.standing


def gather_notes(state: RunState, of_servers: Mapping[str, str]) -> Notes:
    """The standing notes that are news, the notes that were kept, and the agent's context."""
    texts = []
    standing = {}
    current = {**_of_extensions(state), **of_servers}
    for name in {**state.record.standing_notes, **current}:
        text = current.get(name, "")
        if text:
            standing[name] = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        last_sent = state.record.standing_notes.get(name)
        if last_sent and last_sent != standing.get(name):
            texts.append(f"The earlier note on {name} no longer holds.\n{text}".strip())
        elif not last_sent:
            texts.append(text)
    texts += state.record.notes
    with blaming(f"The agent '{state.record.agent}'"):
        texts.append(state.setup.agent.context() or "")
    return Notes([note_block(text, state.scrub) for text in texts if text], standing)


def _of_extensions(state: RunState) -> dict[str, str]:
    notes = {}
    for name, extension in state.setup.extensions.on.items():
        with blaming(f"The extension '{name}'"):
            notes[name] = state.scrub(extension.standing_note())
    return notes
