"""The calls of one turn, and how far each has come."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from agentkit.asking import Answer
from agentkit.gates.policy import Authority, Call
from agentkit.spec.tools import Effect

# How long a hook waits for the message that announces its call, to keep events in order.
_ANNOUNCEMENT_SECONDS = 0.25
# How long it waits for the rest of the reply, where the calls in that matter. If the stream has
# broken, the engine says so only after the hook has returned.
_REPLY_SECONDS = 3


class CallPhase(Enum):
    """The first four are a call's usual course. The rest are the ways in which it can stop."""

    ANNOUNCED = auto()
    """The model has made the call, and it has yet to be decided on."""
    JUDGING = auto()
    """It is being decided on, which may mean waiting for a person."""
    ALLOWED = auto()
    """It may run. One of the engine's own tools stays here, since the host does not start it."""
    STARTED = auto()
    """The host has begun to run it, and will not do so again."""
    PARKED = auto()
    DENIED = auto()
    DENIED_BY_ENGINE = auto()
    """The engine's copy of the file scope refused it before the host could."""
    INVALID = auto()
    """Its arguments are wrong."""


@dataclass
class TrackedCall:
    """One call, with any changes that a person made to its arguments."""

    call: Call
    phase: CallPhase = CallPhase.ANNOUNCED
    answer: Answer | None = None
    """For a tool that asks a question of its own: the answer, as that tool gets it."""
    note: str = ""
    """What the model must be told of the call beside its result."""
    decided_by: Authority = "gate"
    effect: Effect | None = None
    """What it was judged by, if it came as far as the mode."""
    after_untrusted: str | None = None
    """Where the run had got a stranger's text from, when it was judged."""
    question: str | None = None
    """The id of the latest question about it."""
    text_before: str | None = None
    """That of the file which it is about to change, unless it is too large to compare."""
    diff: str | None = None
    """What it did to that file."""


class Calls:
    """A turn's calls by id. The engine tells of each twice, in a message and in a hook."""

    def __init__(self) -> None:
        self._tracked: dict[str, TrackedCall] = {}
        self._announced: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._reply_ended: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def get(self, call_id: str) -> TrackedCall | None:
        return self._tracked.get(call_id)

    def add(self, call: Call) -> TrackedCall:
        tracked = TrackedCall(call)
        self._tracked[call.id] = tracked
        self._announced[call.id].set()
        return tracked

    async def wait_for_announcement(self, call_id: str) -> None:
        """Give the message a moment to arrive, so that text before the call is shown first."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._announced[call_id].wait(), _ANNOUNCEMENT_SECONDS)

    def end_reply(self, call_ids: Iterable[str]) -> None:
        """Note that these calls make up one reply, and that no more of it will come."""
        for call_id in call_ids:
            self._reply_ended[call_id].set()

    async def wait_for_whole_reply(self, call: Call) -> None:
        """The engine offers a call before it has the next. It never reports a subagent's last."""
        seconds = _ANNOUNCEMENT_SECONDS if call.subagent else _REPLY_SECONDS
        with suppress(TimeoutError):
            await asyncio.wait_for(self._reply_ended[call.id].wait(), seconds)

    def undecided(self) -> list[Call]:
        """The calls that the model has made, and that may yet run."""
        phases = (CallPhase.ANNOUNCED, CallPhase.JUDGING)
        return [tracked.call for tracked in self._tracked.values() if tracked.phase in phases]
