"""`Session`: an agent, a run, and the turns between them. Every front end is built on it."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel

from agentkit.asking import Answer, Asker, Question
from agentkit.errors import AgentkitError, EngineError, UsageError, blaming
from agentkit.events import Event, Result, ToolResult, failed_start
from agentkit.i18n import _, translate
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.runs import answers, locks
from agentkit.runs.folder import locate
from agentkit.runs.journal import Journal
from agentkit.runs.sources import require_owner
from agentkit.spec.agent import AgentSpec
from agentkit.spec.extension import SessionStatus
from agentkit.spec.settings import Mode
from agentkit.spec.tools import json_schema
from agentkit.supervision import opening
from agentkit.supervision.announcer import Announcer, announcing_failure
from agentkit.supervision.commands import as_command
from agentkit.supervision.extension_session import ExtensionSession, attach_to_extensions
from agentkit.supervision.lifetime import agents_opened
from agentkit.supervision.message import Message, attached, compose, with_input
from agentkit.supervision.piped_diff import without_denied_files
from agentkit.supervision.runtime import SessionRuntime
from agentkit.supervision.schema import check_schema
from agentkit.supervision.state import RunState
from agentkit.supervision.text_guards import why_prompt_is_refused
from agentkit.supervision.turn_queue import TurnQueue
from agentkit.toolbox.changes import validate_changes

ModelT = TypeVar("ModelT", bound=BaseModel)


class Session:
    """Made by `open` or `resume`. The engine starts with the first turn."""

    def __init__(self, state: RunState, asker: Asker | None, *, announce: bool = False) -> None:
        self._state = state
        self._runtime = SessionRuntime(state)
        self._announcer = Announcer(state, is_wanted=announce)
        self._turns = TurnQueue(state, self._runtime, asker, self._announcer)
        self._for_extensions = ExtensionSession(state, self._runtime)
        attach_to_extensions(state, self._runtime)

    @classmethod
    def open(
        cls,
        agent: AgentRef,
        *,
        project: str | Path | None = None,
        asker: Asker | None = None,
        schema: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        owner: str | None = None,
        announce: bool | None = None,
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
            owner: The name of the caller's own run source, if it is a plugin that has one. If
                that is a `RunHistory`, it must record the run's spending, as the host will not.
            announce: Whether to send what `[notify]` asks for. By default, only with no `asker`.
            settings: Any key of agentkit.toml, and `config` for the agent's own fields.
        """
        workspace = Workspace.find(project, env)
        announce = asker is None if announce is None else announce
        run = opening.begin(workspace, agent, settings, owner=owner)
        entering = cls._entered(run, asker, schema, announce=announce)
        return announcing_failure(entering, workspace, agent) if announce else entering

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
        owner: str | None = None,
        announce: bool | None = None,
        **settings: Any,
    ) -> AbstractAsyncContextManager[Self]:
        """Take up a run by its id, a unique prefix or `last`, or with `fork` a copy of it.

        It keeps its options unless given new ones. `agent` is for a class that is not installed.
        The other arguments are those of `open`.

        Entering raises `RunBusyError` if another process holds the run, or a plugin owns it.
        """
        workspace = Workspace.find(project, env)

        @contextmanager
        def reopened() -> Iterator[RunState]:
            id = locate(workspace, run).name
            if not fork:
                require_owner(workspace, id, owner)
            with opening.reopen(workspace, id, agent, settings, fork=fork, owner=owner) as state:
                yield state

        announce = asker is None if announce is None else announce
        entering = cls._entered(reopened(), asker, schema, announce=announce)
        return announcing_failure(entering, workspace, agent) if announce else entering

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
        """The question that the run waits on, even if it has been answered from elsewhere."""
        posted = self._state.mailbox.read()
        if posted is None or posted.is_expired:
            return None
        return posted.question

    def send(
        self,
        prompt: str,
        *,
        piped: str = "",
        attach: Iterable[str | Path] = (),
        timeout: float | None = None,
        untrusted: str | None = None,
    ) -> AsyncIterator[Event]:
        """Run one turn, after any already under way. The last event is its `Result`.

        The prompt is sent as it is, whatever it starts with. `piped` is text that comes with it
        and is not the person's own words. `timeout` replaces the setting for this turn. If a
        stranger may have written any of it, `untrusted` says where that is from, as "a webhook".
        Leaving early interrupts the turn.
        """
        self._state.require_open()
        message = self._with_files(Message(prompt, untrusted=untrusted), piped, attach)
        blocks = compose(with_input(prompt, message.piped), message.blocks, self._state.scrub)
        message = replace(message, blocks=blocks)
        return self._turns.stream(lambda turn: turn.send_message(message), timeout)

    def command(
        self,
        line: str,
        *,
        piped: str = "",
        attach: Iterable[str | Path] = (),
        timeout: float | None = None,
        untrusted: str | None = None,
    ) -> AsyncIterator[Event]:
        """Like `send`, for `/name arguments`: a skill, a server's prompt, or another command.

        A line that starts with `!` is run by Bash, through the gate and with no model.
        """
        message = replace(as_command(line, self._state, self._runtime), untrusted=untrusted)
        message = self._with_files(message, piped, attach)
        return self._turns.stream(lambda turn: turn.send_message(message), timeout)

    async def run_skill(self, name: str, arguments: str = "", *, output: type[ModelT]) -> ModelT:
        """Run a skill as one turn, for a typed result. Any other ending raises `AgentkitError`."""
        message = as_command(f"/{name} {arguments}", self._state, self._runtime)
        schema = json_schema(output)
        events = self._turns.stream(lambda turn: turn.send_for_result(message, schema))
        result = await last_event(events)
        if result.status != "done":
            raise AgentkitError(
                f"The skill '{name}' ended as {result.status}. {result.error or ''}"
            )
        with blaming(f"The result of the skill '{name}'"):
            return output.model_validate_json(json.dumps(result.data))

    def answer(
        self, answer: Answer | None = None, *, to: str | None = None
    ) -> AsyncIterator[Event]:
        """Carry on from the run's question, like `send`.

        Without an answer, the one given through the inbox is used, or else it is asked again.
        `to` is the id of the question that the person saw. Raises `StaleQuestionError` if that is
        not the open one, or if a different answer came first.
        """
        self._state.require_open()
        posted = self._state.mailbox.read()
        if posted is None or to not in (None, posted.question.id):
            raise self._state.mailbox.not_open(to)
        question = posted.question
        if answer is None and posted.is_expired:
            raise self._state.mailbox.not_open(to)
        if answer and not answers.is_same(question, answer, posted.answer, self.scrub):
            self._validate_changes(question, answer)
            self._state.mailbox.answer(answer, question.id)
        return self._turns.stream(lambda turn: turn.carry_on(question.id))

    def compact(self) -> AsyncIterator[Event]:
        """Replace the conversation so far with the model's summary of it, as a turn."""
        self._state.require_open()
        self._require_no_question()
        return self._turns.stream(lambda turn: turn.compact())

    def scrub(self, text: str) -> str:
        """The text with this session's secrets masked, for what a front end shows or keeps."""
        return self._state.scrub(text)

    async def steer(self, text: str) -> None:
        """Give the model a message with its next request, once the calls under way have ended.

        If its reply was the last, the turn goes on for this. If the turn parks or is cut short
        first, the text goes with the next. Raises `UsageError` if no turn is under way, or if the
        agent's `guard_prompt` refuses the text.
        """
        self._state.require_open()
        if refusal := await why_prompt_is_refused(self.agent, self.scrub(text)):
            raise UsageError(self.scrub(refusal))
        self._state.add_steering(text)

    async def interrupt(self) -> None:
        """End the turn as `interrupted`. The session stays usable."""
        self._turns.interrupt()

    async def set_mode(self, mode: Mode) -> None:
        """Switch between plan, interactive and guided, from the very next call on."""
        self._state.require_open()
        self._state.set_mode(mode)
        if self._state.is_in_turn:  # Otherwise the next turn's first event says so.
            text = translate(_("Mode: {name}", name=mode), self.agent.settings.language)
            journal = Journal(self._state.folder, self._state.scrub)
            journal.write("notice", text=text, level="info", mode=mode)

    async def set_model(self, model: str) -> None:
        self._state.require_open()
        await self._runtime.set_model(model)

    async def observe(self, fact: str) -> None:
        """Give the model a fact with the next message, without starting a turn."""
        self._state.require_open()
        self._state.tell_model(fact)

    async def call_tool(self, name: str, /, **arguments: Any) -> ToolResult:
        """Run one of the agent's or a server's tools through the gate, with no model."""
        async with self._turns.between_turns() as turn:
            await turn.connect_servers()
            self._require_no_question()
            self._state.undo.begin_turn()
            return await self._for_extensions.call_tool(name, **arguments)

    async def undo(self) -> list[str]:
        """Restore the files changed by the latest turn that changed any, and return their names.

        Each call goes one more turn back. What it leaves out is a notice in the transcript.
        Raises `UsageError`, and restores none, if one has been changed since.
        """
        async with self._turns.between_turns():
            restored, _warnings = self._state.undo_changes()
        return restored

    async def status(self, *, connect: bool = False) -> SessionStatus:
        """With `connect` the MCP servers are started first, so that `commands` has their prompts.

        One that does not start is left for the next turn to report.
        """
        if connect:
            self._state.require_open()
            with suppress(EngineError):
                await self._runtime.servers.update()
        return self._runtime.status()

    async def budget_left_today(self) -> float:
        """The dollars left of the project's and the agent's daily budgets. Infinite with neither.

        Raises `AgentkitError` if that cannot be told, as when the jobs database is down.
        """
        self._state.require_open()
        await self._runtime.usage.daily.refresh()
        return self._runtime.usage.daily.left

    async def until_wanted(self) -> None:
        """Return when another process asks for this run. The caller should then close the session.

        A front end that keeps idle sessions open awaits this between turns, so that
        `agentkit resume`, `answer` and `runs undo` still work on their runs.
        """
        self._state.require_open()
        await locks.until_wanted(self._state.folder)

    def _with_files(self, message: Message, piped: str, attach: Iterable[str | Path]) -> Message:
        """The message with its piped text and its attachments, within the file scope."""
        paths = list(attach)
        warnings: list[str] = []
        piped, left_out = without_denied_files(piped, self.agent.files)
        return replace(
            message,
            piped=piped,
            blocks=attached(paths, self.agent.files, self._state.scrub, warnings.append),
            attachments=[Path(path).name for path in paths],
            left_out=left_out,
            warnings=warnings,
        )

    def _validate_changes(self, question: Question, answer: Answer) -> None:
        if answer.arguments:
            accepted = answers.accepted(question, answer, self.scrub)
            validate_changes(self._runtime.toolbox, question, accepted)

    def _require_no_question(self) -> None:
        if self.question:
            raise UsageError(_("The run {run} waits for an answer. Give that first.", run=self.id))

    @classmethod
    @asynccontextmanager
    async def _entered(
        cls,
        run: AbstractContextManager[RunState],
        asker: Asker | None,
        schema: Mapping[str, Any] | None,
        *,
        announce: bool,
    ) -> AsyncIterator[Self]:
        with run as state:
            state.setup.credentials.require()
            if schema is not None:
                state.record.schema = check_schema(schema)
            with blaming(f"The agent '{state.record.agent}'", state.scrub):
                session = cls(state, asker, announce=announce)
            async with agents_opened(state):
                try:
                    yield session
                finally:
                    await session._close()
        await session._announcer.wait()  # The run has been let go, so its answer can come in.

    async def _close(self) -> None:
        await self._turns.close()
        await self._runtime.close()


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
    """Read a turn to its end, and return its result."""
    async for event in events:
        last = event
    assert isinstance(last, Result)
    return last
