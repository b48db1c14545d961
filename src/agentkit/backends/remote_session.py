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
from agentkit.errors import AgentkitError, StaleQuestionError, UsageError
from agentkit.events import Denial, Event, Result, question_from
from agentkit.i18n import _
from agentkit.project.files.text import MAX_ATTACHMENT_BYTES
from agentkit.threads import in_thread

if TYPE_CHECKING:
    from agentkit.spec.agent import AgentSpec
    from agentkit.spec.extension import SessionStatus


class RemoteSession:
    """A new run has no id until its first message. A question parks there, and is asked here."""

    def __init__(
        self,
        client: Client,
        about: Mapping[str, Any],
        run: Mapping[str, Any] | None,
        *,
        asker: Asker | None = None,
        schema: Mapping[str, Any] | None = None,
        fork: bool = False,
        **settings: Any,
    ) -> None:
        self.id: str = run["run"] if run else ""
        self._about, self._shown = about, dict(about["settings"])
        self._shown |= {key: run[key] for key in ("mode", "model")} if run else {}
        self._shown |= _checked(settings)
        self.question: Question | None = None
        self._is_answered = False
        self._client, self._asker = client, asker
        self._unsent: dict[str, Any] = {
            "settings": settings,
            "result_schema": schema,
            **({"fork": True} if fork else {}),
        }
        self._status = {"commands": about["commands"]}
        self._asking: asyncio.Future[Answer] | None = None
        self._is_interrupted = False
        if run:
            self._learn({**run, "question": None} if fork else run)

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
    ) -> AsyncIterator[Event]:
        body = {"prompt": prompt, "piped": piped, "is_command": is_command, **self._unsent}
        body["attachments"] = [_attachment(Path(path)) for path in attach]
        if self.id:
            return self._turn("runs", self.id, "messages", body=body)
        return self._turn("runs", body={**body, "agent": self.client_settings.agent})

    def command(self, line: str, **more: Any) -> AsyncIterator[Event]:
        return self.send(line, is_command=True, **more)

    def answer(
        self, answer: Answer | None = None, *, to: str | None = None
    ) -> AsyncIterator[Event]:
        question_id = to or (self.question and self.question.id)
        if answer:
            body = answer_body(str(question_id), answer)
            return self._turn("runs", self.id, "answer", body=body | self._settings())
        if self._is_answered or self.question is None:
            return self._turn("runs", self.id, "resume", body=self._settings())
        return self._asked_again(self.question)

    def compact(self) -> AsyncIterator[Event]:
        return self._turn("runs", self._begun(), "compact", body=self._settings())

    async def undo(self) -> list[str]:
        return list((await self._call("POST", "runs", self._begun(), "undo"))["restored"])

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

    async def status(self) -> "SessionStatus":
        from agentkit.backends.responses import as_status

        return as_status(self._status, self._shown)

    def scrub(self, text: str) -> str:
        return text  # The secrets are the server's, and what it sends is scrubbed.

    def leave(self) -> None:
        if self.id and not self._unsent:
            with suppress(AgentkitError):
                self._client.request("POST", "runs", self.id, "release")

    async def _turn(self, *path: str, body: Any = None) -> AsyncIterator[Event]:
        self._is_interrupted, denials, is_first = False, tuple[Denial, ...](), True
        waiting: asyncio.Task[None] | None = None
        while True:
            cursor = await self._call("POST", *path, body=body)
            self.id, self._unsent, events = cursor["run"], {}, self._client.follow(**cursor)
            while not isinstance(event := await in_thread(partial(next, events)), Result):
                if waiting and event.type != "notice":  # It was answered by another route.
                    waiting.cancel()
                if isinstance(event, Question) and self.client_settings.on_ask == "wait":
                    waiting = asyncio.create_task(self._answer_live(event))
                if is_first or event.type != "start":
                    yield event
            if waiting:
                waiting.cancel()
            denials, is_first = denials + event.denials, False
            answer = (
                await self._ask(event.question)
                if event.status == "parked" and event.question
                else None
            )
            if answer is None or event.question is None:
                break
            path, body = (
                ("runs", self.id, "answer"),
                answer_body(event.question.id, answer),
            )
        with suppress(AgentkitError):
            self._learn(await self._call("GET", "runs", self.id))
        yield replace(event, denials=denials)

    async def _answer_live(self, question: Question) -> None:
        if answer := await self._ask(question):
            body = answer_body(question.id, answer)
            with suppress(StaleQuestionError):  # Someone else was quicker.
                await self._call("POST", "runs", self.id, "answer", body=body)

    async def _asked_again(self, question: Question) -> AsyncIterator[Event]:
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
        if self._asker is None or self._is_interrupted:
            return None
        self._asking = asking = asyncio.ensure_future(self._asker.ask(question))
        try:
            await asyncio.wait([asking])
        finally:
            self._asking = None
            asking.cancel()
        return None if asking.cancelled() or asking.exception() else asking.result()

    async def _switch(self, **settings: str) -> None:
        checked = _checked(settings)
        if self._unsent:
            self._unsent["settings"] = {**self._unsent["settings"], **settings}
        else:
            await self._call("PATCH", "runs", self.id, body=settings)
        self._shown |= checked

    async def _call(self, method: str, *path: str, body: Any = None) -> Any:
        return await in_thread(partial(self._client.request, method, *path, body=body))

    def _settings(self) -> dict[str, Any]:
        return {"settings": self._unsent.get("settings", {})}

    def _begun(self) -> str:
        if not self.id or "fork" in self._unsent:
            raise UsageError(_("There is nothing to do. Give a prompt, or pipe some text in."))
        return self.id

    def _learn(self, run: Mapping[str, Any]) -> None:
        self.question = question_from(run["question"])
        self._is_answered = run.get("is_answered", False)
        self._status |= {**(run["live"] or {}), "usage": run["usage"]}
        if not self._unsent:
            self._shown["mode"] = run["mode"]


def _checked(flags: Mapping[str, Any]) -> dict[str, Any]:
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
