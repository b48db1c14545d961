"""A run on a server, with as much of `Session` as the command line uses."""

import asyncio
import base64
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentkit.asking import Answer, Asker, Question
from agentkit.backends.settings import ClientSettings
from agentkit.client import Client, answer_body
from agentkit.errors import AgentkitError, StaleQuestionError, UsageError, describe
from agentkit.events import Denial, Event, Notice, Result, question_from
from agentkit.i18n import _
from agentkit.project.files.text import MAX_ATTACHMENT_BYTES
from agentkit.threads import in_thread

if TYPE_CHECKING:
    from agentkit.spec.agent import AgentSpec
    from agentkit.spec.extension import SessionStatus


class RemoteSession:
    """A session on a server.

    A new run has no id until its first message. When a run parks on a question, the question is
    asked here, and its answer begins the next turn on the server.
    """

    def __init__(
        self,
        client: Client,
        about: Mapping[str, Any],
        run: Mapping[str, Any] | None,
        *,
        asker: Asker | None = None,
        schema: Mapping[str, Any] | None = None,
        fork: bool = False,
        announce: bool | None = None,  # The server decides that.
        **settings: Any,
    ) -> None:
        self.id = ""
        self.question: Question | None = None
        self._client = client
        self._asker = asker
        self._about = about
        """The server's description of the agent."""
        self._shown = dict(about["settings"])
        """The settings to show: the agent's, overridden by the run's and then by the flags."""
        self._unsent: dict[str, Any] = {"settings": settings, "result_schema": schema}
        """The fields that go with the first turn's request. Empty once that is sent."""
        self._status = {"commands": about["commands"]}
        self._asking: asyncio.Future[Answer] | None = None
        self._is_answered = False
        self._is_interrupted = False
        if run:
            self.id = run["run"]
            self._shown["mode"] = run["mode"]
            self._shown["model"] = run["model"]
            self._update_from(run)
        if fork:
            self._unsent["fork"] = True
            self.question = None
        self._shown |= _checked(settings)

    @property
    def client_settings(self) -> ClientSettings:
        return ClientSettings.of(self._about["name"], self._shown)

    @property
    def agent(self) -> "AgentSpec[Any]":
        from agentkit.backends.responses import as_agent

        return as_agent(self._about, self._shown)

    def send(
        self,
        prompt: str,
        *,
        piped: str = "",
        attach: Iterable[str | Path] = (),
        timeout: float | None = None,
        is_command: bool = False,
        untrusted: str | None = None,
    ) -> AsyncIterator[Event]:
        body = {"prompt": prompt, "piped": piped, "is_command": is_command, **self._unsent}
        body["attachments"] = [_attachment(Path(path)) for path in attach]
        if untrusted:  # An older server would refuse the field.
            body["untrusted"] = untrusted
        if self.id:
            return self._turn("runs", self.id, "messages", body=body)
        return self._turn("runs", body={**body, "agent": self.client_settings.agent})

    def command(self, line: str, **more: Any) -> AsyncIterator[Event]:
        return self.send(line, is_command=True, **more)

    def answer(
        self, answer: Answer | None = None, *, to: str | None = None
    ) -> AsyncIterator[Event]:
        """Carry on a parked run. With no answer given or recorded, the question is asked again."""
        if answer:
            body = answer_body(to or self._require_question().id, answer)
            return self._turn("runs", self.id, "answer", body=body | self._unsent_settings())
        if self._is_answered or self.question is None:
            return self._turn("runs", self.id, "resume", body=self._unsent_settings())
        return self._asked_again(self.question)

    def compact(self) -> AsyncIterator[Event]:
        return self._turn("runs", self._require_id(), "compact", body=self._unsent_settings())

    async def undo(self) -> list[str]:
        response = await self._call("POST", "runs", self._require_id(), "undo")
        return list(response["restored"])

    async def steer(self, text: str) -> None:
        await self._call("POST", "runs", self._require_id(), "steer", body={"text": text})

    async def interrupt(self) -> None:
        self._is_interrupted = True
        if self._asking:
            self._asking.cancel()
        if self.id:
            with suppress(AgentkitError):
                await self._call("POST", "runs", self.id, "interrupt")

    async def set_mode(self, mode: str) -> None:
        await self._switch(mode=mode)

    async def set_model(self, model: str) -> None:
        await self._switch(model=model)

    async def status(self, *, connect: bool = False) -> "SessionStatus":
        """As of the latest turn. Only a turn starts the server's own MCP servers."""
        from agentkit.backends.responses import as_status

        return as_status(self._status, self._shown)

    def scrub(self, text: str) -> str:
        return text  # The secrets are the server's, and what it sends is scrubbed.

    def leave(self) -> None:
        """Tell the server to release the run, if this session began a turn in it."""
        if self.id and not self._unsent:
            with suppress(AgentkitError):
                self._client.request("POST", "runs", self.id, "release")

    async def _turn(self, *path: str, body: Any = None) -> AsyncIterator[Event]:
        """Post a request that begins a turn, and yield its events.

        Each question that parks the run and is answered here begins another turn on the server.
        The caller sees them as one, with one start and one result.
        """
        self._is_interrupted = False
        denials: tuple[Denial, ...] = ()
        is_first = True
        while True:
            cursor = await self._call("POST", *path, body=body)
            self.id = cursor["run"]
            self._unsent = {}
            async for event in self._follow(cursor):
                if isinstance(event, Result):
                    result = event
                elif is_first or event.type != "start":
                    yield event
            is_first = False
            denials += result.denials
            if result.status != "parked" or result.question is None:
                break
            answer = await self._ask(result.question)
            if answer is None:
                break
            path = ("runs", self.id, "answer")
            body = answer_body(result.question.id, answer)
        with suppress(AgentkitError):
            self._update_from(await self._call("GET", "runs", self.id))
        yield replace(result, denials=denials)

    async def _follow(self, cursor: Mapping[str, Any]) -> AsyncIterator[Event]:
        """Yield one server turn's events, and meanwhile ask any question that the run waits on."""
        events: asyncio.Queue[Event | Exception] = asyncio.Queue()
        receiving = asyncio.create_task(self._receive(cursor, events))
        asking: asyncio.Task[None] | None = None
        try:
            while True:
                event = await events.get()
                if isinstance(event, Exception):
                    raise event
                if asking and event.type != "notice":  # It was answered by another route.
                    asking.cancel()
                if isinstance(event, Question) and self.client_settings.on_ask == "wait":
                    asking = asyncio.create_task(self._answer_live(event, events))
                yield event
                if isinstance(event, Result):
                    return
        finally:
            receiving.cancel()
            if asking:
                asking.cancel()

    async def _receive(
        self, cursor: Mapping[str, Any], events: asyncio.Queue[Event | Exception]
    ) -> None:
        """Queue the server's events, up to the result or the error that ends them."""
        stream = self._client.follow(**cursor)
        event: Event | None = None
        try:
            while not isinstance(event, Result):
                event = await in_thread(partial(next, stream))
                events.put_nowait(event)
        except Exception as error:
            events.put_nowait(error)

    async def _answer_live(
        self, question: Question, events: asyncio.Queue[Event | Exception]
    ) -> None:
        """Ask a question that a live run waits on, until the server takes an answer."""
        while answer := await self._ask(question):
            body = answer_body(question.id, answer)
            try:
                await self._call("POST", "runs", self.id, "answer", body=body)
                return
            except StaleQuestionError:  # Someone else was quicker.
                return
            except AgentkitError as refusal:
                events.put_nowait(Notice(text=describe(refusal), level="warning"))

    async def _asked_again(self, question: Question) -> AsyncIterator[Event]:
        """Ask a parked run's question. Without an answer, the run stays parked."""
        self._is_interrupted = False
        yield question
        if answer := await self._ask(question):
            async for event in self.answer(answer):
                yield event
        else:
            yield Result(
                run=self.id, agent=self.client_settings.agent, status="parked", question=question
            )

    async def _ask(self, question: Question) -> Answer | None:
        """The person's answer. None if there is nobody to ask, or asking fails or is cancelled."""
        if self._asker is None or self._is_interrupted:
            return None
        asking = asyncio.ensure_future(self._asker.ask(question))
        self._asking = asking
        try:
            await asyncio.wait([asking])
        finally:
            self._asking = None
            asking.cancel()
        if asking.cancelled() or asking.exception():
            return None
        return asking.result()

    async def _switch(self, **settings: str) -> None:
        """Change settings on the server, or with the first turn if that is yet to come."""
        checked = _checked(settings)
        if self._unsent:
            self._unsent["settings"] = {**self._unsent["settings"], **settings}
        else:
            await self._call("PATCH", "runs", self.id, body=settings)
        self._shown |= checked

    async def _call(self, method: str, *path: str, body: Any = None) -> Any:
        return await in_thread(partial(self._client.request, method, *path, body=body))

    def _unsent_settings(self) -> dict[str, Any]:
        return {"settings": self._unsent.get("settings", {})}

    def _require_id(self) -> str:
        """The run's id. Raises if the run, or the fork, does not exist yet."""
        if not self.id or "fork" in self._unsent:
            raise UsageError(_("There is nothing to do. Give a prompt, or pipe some text in."))
        return self.id

    def _require_question(self) -> Question:
        if self.question is None:
            raise StaleQuestionError(
                _("The run {run} has no open question. See `agentkit inbox`.", run=self.id)
            )
        return self.question

    def _update_from(self, run: Mapping[str, Any]) -> None:
        """Take the question, usage and status from the server's description of the run."""
        self.question = question_from(run["question"])
        self._is_answered = run.get("is_answered", False)
        self._status |= run["live"] or {}
        self._status["usage"] = run["usage"]
        if not self._unsent:
            self._shown["mode"] = run["mode"]


def _checked(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags as checked settings. With no flags, the config's modules are not imported."""
    if not flags:
        return {}
    from agentkit.backends.responses import as_settings

    return as_settings(flags)


def _attachment(path: Path) -> dict[str, str]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise UsageError(_("Cannot attach {path}: {why}.", path=path, why=error.strerror)) from None
    return {"name": str(path.resolve()), "content": base64.b64encode(content).decode()}
