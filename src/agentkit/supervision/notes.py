"""The host's notes that go to the model ahead of a message.

Whatever changes from run to run goes here, and not in the system prompt. A changed prompt costs a
server its cache, and a model its earlier thinking.
"""

import hashlib
from dataclasses import dataclass

from agentkit.errors import blaming
from agentkit.supervision.message import Block, note_block
from agentkit.supervision.state import RunState


@dataclass(frozen=True)
class Notes:
    """The notes for one message."""

    blocks: list[Block]
    standing: dict[str, str]
    """A digest of each extension's standing note, by its name."""

    def mark_sent(self, state: RunState) -> None:
        state.record.notes = []
        state.record.standing_notes = self.standing


def gather_notes(state: RunState) -> Notes:
    """The extensions' notes that are news, the notes that were kept, and the agent's context."""
    texts = []
    standing = {}
    for name, extension in state.setup.extensions.on.items():
        with blaming(f"The extension '{name}'"):
            text = state.scrub(extension.standing_note())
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
