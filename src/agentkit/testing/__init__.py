"""Test an agent with no key: the real engine, gates and tools, against a scripted model."""

from agentkit.testing.model import ScriptedModel
from agentkit.testing.recorded import calls_in, meets
from agentkit.testing.rehearsal import Rehearsal, rehearse
from agentkit.testing.script import call, delegate, failure, reply, thinking
from agentkit.testing.trials import open_trial

__all__ = [
    "Rehearsal",
    "ScriptedModel",
    "call",
    "calls_in",
    "delegate",
    "failure",
    "meets",
    "open_trial",
    "rehearse",
    "reply",
    "thinking",
]
