"""An agent with its project's real model and config, in a scratch folder."""

import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from agentkit.asking import Asker
from agentkit.errors import UsageError
from agentkit.project.files.workspace import REHEARSED, Trial, Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.session import Session
from agentkit.supervision import opening
from agentkit.supervision.state import RunState
from agentkit.testing.rehearsal import write_files


class TrialSession(Session):
    """A session in a scratch folder, which `open_trial` makes."""

    @property
    def blocked(self) -> Mapping[str, str]:
        """The reason for each call that was refused for want of a stand-in, by the call's id."""
        trial = self._state.setup.workspace.trial
        assert trial
        return dict(trial.blocked)

    @property
    def cost_usd(self) -> float:
        """What it has cost so far, with an estimate for the turn under way."""
        return self._state.record.usage.cost_usd

    async def _connect_servers(self) -> None:
        async with self._turns.between_turns() as turn:
            await turn.connect_servers()


@asynccontextmanager
async def open_trial(
    agent: AgentRef,
    *,
    project: str | Path | None = None,
    files: Mapping[str, str | bytes] | None = None,
    tools: Mapping[str, object] | None = None,
    real_tools: Iterable[str] = (),
    asker: Asker | None = None,
    **settings: Any,
) -> AsyncIterator[TrialSession]:
    """Open a session with a project's model and config, and none of its files or outside effects.

    It works in a scratch folder, which is removed afterwards. What it spends is charged to the
    project. Its MCP servers are connected on entering, which raises as `Session.open` does.

    Args:
        agent: An `AgentSpec` class, an installed name, or the path of a markdown agent.
        project: The real project's folder. By default it is found from the working directory.
        files: Files to write into the scratch folder first, by relative path.
        tools: Stand-ins, as for `rehearse`. An `external` or `destructive` call needs one.
        real_tools: The `write` and web tools that may really run. The others need stand-ins too.
        asker: Who answers questions. With nobody, the run parks.
        settings: Any key of agentkit.toml, and `config` for the agent's own fields.
    """
    original = Workspace.find(project).original
    for name in files or {}:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise UsageError(f"files: '{name}' leads out of the trial's folder. Make it relative.")
    with tempfile.TemporaryDirectory(prefix="agentkit-trial-") as scratch:
        folder = Path(scratch).resolve()
        trial = Trial(original, folder / "data", frozenset(real_tools))
        workspace = Workspace(folder / "project", original.env, trial)
        write_files(workspace.root, files or {})
        token = REHEARSED.set(workspace)
        try:
            run = _with_stand_ins(opening.begin(workspace, agent, settings), tools or {})
            async with TrialSession._entered(run, asker, None, announce=False) as session:
                await session._connect_servers()
                yield session
        finally:
            REHEARSED.reset(token)


@contextmanager
def _with_stand_ins(
    run: AbstractContextManager[RunState], stand_ins: Mapping[str, object]
) -> Iterator[RunState]:
    with run as state:
        state.setup.stand_ins.update(stand_ins)
        yield state
