"""Test an agent with no key: the real engine, gates and tools, against a scripted model."""

from agentkit.testing.model import ScriptedModel
from agentkit.testing.rehearsal import Rehearsal, rehearse
from agentkit.testing.script import call, delegate, failure, reply, thinking

__all__ = [
    "Rehearsal",
    "ScriptedModel",
    "call",
    "delegate",
    "failure",
    "rehearse",
    "reply",
    "thinking",
]
