"""Several turns of an agent against a script, under a real project's config."""

import asyncio
import tempfile
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

from agentkit.events import Event, Result, ToolCall
from agentkit.project.config.daily_limits import DailyLimits
from agentkit.project.files.workspace import REHEARSED, Trial, Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.project.secrets.vault import making_up_secrets
from agentkit.runs.reading import find_run
from agentkit.session import Session
from agentkit.spec.settings import Mode
from agentkit.supervision.state import RunState
from agentkit.testing.asker import ScriptedAnswer, ScriptedAsker
from agentkit.testing.model import ScriptedModel
from agentkit.testing.rehearsal import Rehearsal, isolated_env, session_with
from agentkit.testing.script import Step
from agentkit.testing.verdicts import CallVerdict, Entry, entries_by_call, verdict_of


@dataclass(frozen=True)
class Turn:
    """What the person says in one turn, and what the model then does."""

    prompt: str
    _: KW_ONLY
    script: Sequence[Step] = ()
    answers: Sequence[ScriptedAnswer] = ()
    """What the person answers to each question. A pair is a yes and the arguments to change."""
    mode: Mode | None = None
    """The mode from this turn on."""
    untrusted: str | None = None
    """Where the prompt is from, if a stranger may have written it."""
    fork: bool = False
    """Whether it goes on in a fork of the run, in which no earlier yes holds."""


@dataclass(frozen=True)
class RehearsedTurns(Rehearsal):
    """Everything that happened in all the turns. `result` is that of the last."""

    verdicts: list[tuple[str, CallVerdict]]
    """Each call's tool, with how the call was settled."""


def rehearse_turns(
    agent: AgentRef,
    *turns: Turn,
    config_from: str | Path | None = None,
    tools: Mapping[str, object] | None = None,
    **options: Any,
) -> RehearsedTurns:
    """Run turns in a scratch folder, in which nothing with an outside effect really runs.

    A secret that has no value is made up. Raises `AssertionError` if a call needed a stand-in,
    or if one failed an assertion.

    Args:
        agent: An `AgentSpec` class, an installed name, or the path of a markdown agent.
        turns: What is said and done in each.
        config_from: The project whose agentkit.toml and agents apply. It is trusted, and unchanged.
        tools: Stand-ins, as for `rehearse`. Only reading and the file tools can do without.
        options: `config`, `schema` and any setting, as for `Session.open`.
    """
    if not turns:
        raise TypeError("rehearse_turns needs at least one Turn.")
    with (
        tempfile.TemporaryDirectory(prefix="agentkit-rehearsal-") as scratch,
        ScriptedModel() as model,
        making_up_secrets(),
    ):
        folder = Path(scratch).resolve()
        root = folder / "project"
        root.mkdir()
        env = isolated_env(folder / "home", model)
        trial = Trial(Workspace.find(config_from or root, env), folder / "data", frozenset())
        player = _TurnPlayer(Workspace(root, env, trial), agent, model, tools or {}, options)
        asyncio.run(player.play(turns))
        entries = list(find_run(player.run, root).transcript())
    if player.faults:
        raise player.faults[0]
    calls = [event for event in player.events if isinstance(event, ToolCall)]
    if lacking := sorted({call.tool for call in calls if call.id in trial.blocked}):
        raise AssertionError(f"These tools need a stand-in in `tools`: {', '.join(lacking)}.")
    result = player.events[-1]
    assert isinstance(result, Result)
    verdicts = _verdicts(calls, entries)
    return RehearsedTurns(result, player.events, model.requests, model.sent, verdicts)


def _verdicts(calls: list[ToolCall], transcript: Sequence[Entry]) -> list[tuple[str, CallVerdict]]:
    """In the order in which the model made the calls, which is the same each time."""
    entries = entries_by_call(transcript)
    tools = {call.id: call.tool for call in calls}
    return [(tool, verdict_of(entries[id])) for id, tool in tools.items() if id in entries]


class _TurnPlayer:
    """Runs the turns, in a new session wherever one changes the mode or forks the run."""

    def __init__(
        self,
        workspace: Workspace,
        agent: AgentRef,
        model: ScriptedModel,
        stand_ins: Mapping[str, object],
        options: Mapping[str, Any],
    ) -> None:
        self._workspace = workspace
        self._agent = agent
        self._model = model
        self.faults: list[AssertionError] = []
        self._session_type = session_with(stand_ins, self.faults, _without_spending)
        self._asker = ScriptedAsker()
        self._options = {**options, "asker": self._asker, "announce": False}
        self.run = ""
        self.events: list[Event] = []

    async def play(self, turns: Iterable[Turn]) -> None:
        REHEARSED.set(self._workspace)
        async with AsyncExitStack() as stack:
            for turn in turns:
                if turn.mode or turn.fork or not self.run:
                    await stack.aclose()
                    session = await stack.enter_async_context(self._opening(turn))
                    self.run = session.id
                self._asker.answers = deque(turn.answers)
                self._model._steps = deque(turn.script)
                async for event in session.send(turn.prompt, untrusted=turn.untrusted):
                    self.events.append(event)

    def _opening(self, turn: Turn) -> AbstractAsyncContextManager[Session]:
        options = dict(self._options)
        if turn.mode:
            options["mode"] = turn.mode
        if self.run:
            return self._session_type.resume(self.run, fork=turn.fork, agent=self._agent, **options)
        return self._session_type.open(self._agent, **options)


def _without_spending(state: RunState) -> None:
    """A rehearsal has no part in the real project's daily budget."""
    state.setup = replace(state.setup, daily_limits=DailyLimits())
    state.spending = None
