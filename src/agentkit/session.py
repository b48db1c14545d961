"""`Session`: an agent, a run, and the turns between them. Every front end is built on it."""

import asyncio
import inspect
import json
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel

from agentkit.asking import Answer, Asker, Question
from agentkit.errors import AgentkitError, UsageError, blaming, nearest
from agentkit.events import Event, Result, ToolResult, failed_start
from agentkit.i18n import _
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.spec.agent import AgentSpec
from agentkit.spec.extension import SessionStatus
from agentkit.spec.settings import Mode
from agentkit.spec.tools import json_schema
from agentkit.supervision import opening
from agentkit.supervision.message import Utterance, attached, compose, with_input
from agentkit.supervision.rig import Rig
from agentkit.supervision.schema import check_schema
from agentkit.supervision.state import RunState
from agentkit.supervision.stream import Turns

ModelT = TypeVar("ModelT", bound=BaseModel)


class Session:
    """Made by `open` or `resume`. The engine starts with the first turn."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._state = rig, rig.state
        self._turns = Turns(rig)
        self._is_closed = False

    @classmethod
    def open(
        cls,
        agent: AgentRef,
        *,
        project: str | Path | None = None,
        asker: Asker | None = None,
        schema: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        **settings: Any,
    ) -> AbstractAsyncContextManager[Self]:
        """Begin a run.

        Entering raises `UsageError` for a wrong configuration, `ProviderError` for no credentials.

        Args:
            agent: An installed name, the path of a markdown agent, or an `AgentSpec` class.
            project: The project's folder. By default it is found from the working directory.
            asker: Who answers questions. With nobody, the `on_ask` setting decides.
            schema: A JSON Schema for each turn's result, in place of the agent's `output`.
            env: The environment, in place of this process's.
            settings: Any key of agentkit.toml, and `config` for the agent's own fields.
        """
        run = opening.begin(Workspace.find(project, env), agent, settings)
        return cls._entered(run, asker, schema)

    @classmethod
    def resume(
        cls,
        run: str,
        *,
        fork: bool = False,
        agent: AgentRef | None = None,
        project: str | Path | None = None,
        asker: Asker | None = None,
        schema: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        **settings: Any,
    ) -> AbstractAsyncContextManager[Self]:
        """Take up a run by its id, a unique prefix or `last`, or with `fork` a copy of it.

        It keeps its options unless given new ones. `agent` is for a class that is not installed.
        """
        reopened = opening.reopen(Workspace.find(project, env), run, agent, settings, fork=fork)
        return cls._entered(reopened, asker, schema)

    @property
    def id(self) -> str:
        """The run's id."""
        return self._state.folder.name

    @property
    def agent(self) -> AgentSpec[Any]:
        """This session's instance, with its `settings`, `config`, `run` and `files`."""
        return self._state.setup.agent

    @property
    def question(self) -> Question | None:
        """The question that the run waits on."""
        posted = self._rig.desk.mailbox.read()
        return posted.question if posted else None

    def send(
        self,
        prompt: str,
        *,
        piped: str = "",
        attach: Iterable[str | Path] = (),
        timeout: float | None = None,
    ) -> AsyncIterator[Event]:
        """Run one turn, after any already under way. The last event is its `Result`.

        The prompt is sent as it is, whatever it starts with. `piped` is text that comes with it
        and is not the person's own words. `timeout` replaces the setting for this turn. Leaving
        early interrupts the turn.
        """
        self._require_open()
        blocks = compose(with_input(prompt, piped), attach, self.agent.files, self._state.scrub)
        said = Utterance(prompt, piped)
        return self._turns.stream(lambda dialogue: dialogue.converse(said, blocks), timeout)

    def command(
        self,
        line: str,
        *,
        piped: str = "",
        attach: Iterable[str | Path] = (),
        timeout: float | None = None,
    ) -> AsyncIterator[Event]:
        """Like `send`, for `/name arguments`: a skill, or another of `status().commands`."""
        said, blocks = (
            self._as_command(line, piped),
            attached(attach, self.agent.files, self._state.scrub),
        )
        return self._turns.stream(lambda dialogue: dialogue.converse(said, blocks), timeout)

    async def run_skill(self, name: str, arguments: str = "", *, output: type[ModelT]) -> ModelT:
        """Run a skill as one turn, for a typed result. Any other ending raises `AgentkitError`."""
        said, schema = self._as_command(f"/{name} {arguments}", ""), json_schema(output)
        result = await last_event(self._turns.stream(lambda d: d.converse_for(schema, said)))
        if result.status != "done":
            raise AgentkitError(
                f"The skill '{name}' ended as {result.status}. {result.error or ''}"
            )
        with blaming(f"The result of the skill '{name}'"):
            return output.model_validate_json(json.dumps(result.data))

    def answer(
        self, answer: Answer | None = None, *, to: str | None = None
    ) -> AsyncIterator[Event]:
        """Carry on from the open question, like `send`. Without an answer, it is asked again.

        `to` is the id of the question that the person saw. If another is open, nothing happens.
        """
        question = self.question
        if question is None or to not in (None, question.id):
            raise UsageError(_("The run {run} has no such open question.", run=self.id))
        self._require_open()
        return self._turns.stream(lambda dialogue: dialogue.settle(question.id, answer))

    def compact(self) -> AsyncIterator[Event]:
        """Replace the conversation so far with the model's summary of it, as a turn."""
        self._require_open()
        if self.question:
            raise UsageError(_("The run {run} waits for an answer. Give that first.", run=self.id))
        return self._turns.stream(lambda dialogue: dialogue.compact())

    def scrub(self, text: str) -> str:
        """The text with this session's secrets masked, for what a front end shows or keeps."""
        return self._state.scrub(text)

    async def interrupt(self) -> None:
        """End the turn as `interrupted`. The session stays usable."""
        self._turns.interrupt()

    async def set_mode(self, mode: Mode) -> None:
        """Switch between plan, interactive and guided, from the very next call on."""
        self._state.set_mode(mode)

    async def set_model(self, model: str) -> None:
        if self._rig.engine:
            await self._rig.engine.set_model(model)
        self._state.change(model=model)

    async def observe(self, fact: str) -> None:
        """Give the model a fact with the next message, without starting a turn."""
        self._state.tell_model(fact)

    async def call_tool(self, name: str, /, **arguments: Any) -> ToolResult:
        """Run one of the agent's or a server's tools through the gate, with no model."""
        rig = self._rig
        async with self._turns.lock:
            rig.recorder.begin_turn(lambda event: None)
            rig.consent.begin_turn(may_park=False)
            await rig.equip()
            if self.question:
                raise UsageError(
                    _("The run {run} waits for an answer. Give that first.", run=self.id)
                )
            return await rig.live.call_tool(name, **arguments)

    async def undo(self) -> list[str]:
        """Restore the files changed by the latest turn that changed any, and return their names.

        Raises `UsageError`, and restores none, if one has been changed since.
        """
        async with self._turns.lock:
            return self._state.undo_changes()

    async def status(self) -> SessionStatus:
        return self._rig.live.status()

    def _as_command(self, line: str, piped: str) -> Utterance:
        self._require_open()
        name, *rest = line.removeprefix("/").split(maxsplit=1) or [""]
        commands = self._state.setup.commands
        if name not in commands:
            raise UsageError(self.scrub(f"There is no command /{name}. {nearest(name, commands)}"))
        run = partial(commands[name].run, self.scrub("".join(rest).strip()))
        return Utterance(line, piped, run, commands[name].is_prompt)

    def _require_open(self) -> None:
        if self._is_closed:
            raise UsageError("This session is closed. Use Session.resume to go on.")

    @classmethod
    @asynccontextmanager
    async def _entered(
        cls,
        run: AbstractContextManager[RunState],
        asker: Asker | None,
        schema: Mapping[str, Any] | None,
    ) -> AsyncIterator[Self]:
        with run as state:
            state.setup.credentials.require()
            if schema is not None:
                state.record.schema = check_schema(schema)
            with blaming(f"The agent '{state.record.agent}'", state.scrub):
                session = cls(Rig(state, asker))
            try:
                yield session
            finally:
                await session._close()

    async def _close(self) -> None:
        self._is_closed = True
        await self._turns.close()
        await self._rig.close()
        with blaming(f"Closing the agent '{self.agent.name}'", self._state.scrub):
            if inspect.isawaitable(closing := self.agent.close()):
                await closing


def run(
    agent: AgentRef, prompt: str, *, attach: Iterable[str | Path] = (), **options: Any
) -> Result:
    """Run one task and wait for it. `options` are those of `Session.open`.

    Raises `UsageError` if the configuration is wrong. Every other failure is in the result.
    """

    async def one_turn() -> Result:
        async with Session.open(agent, **options) as session:
            return await last_event(session.send(prompt, attach=attach))

    try:
        return asyncio.run(one_turn())
    except UsageError:
        raise
    except AgentkitError as error:
        return failed_start(error, agent if isinstance(agent, str) else None)


async def last_event(events: AsyncIterator[Event]) -> Result:
    return [event async for event in events if isinstance(event, Result)][-1]
