"""Test an agent with no key: the real engine, gates and tools, against a scripted model."""

from agentkit.testing.model import ScriptedModel
from agentkit.testing.recorded import calls_in, meets
from agentkit.testing.rehearsal import Rehearsal, rehearse
from agentkit.testing.script import call, delegate, failure, reply, thinking
from agentkit.testing.stand_ins import in_order
from agentkit.testing.trials import open_trial
from agentkit.testing.turns import Turn, rehearse_turns

__all__ = [
    "Rehearsal",
    "ScriptedModel",
    "Turn",
    "call",
    "calls_in",
    "delegate",
    "failure",
    "in_order",
    "meets",
    "open_trial",
    "rehearse",
    "rehearse_turns",
    "reply",
    "thinking",
]
