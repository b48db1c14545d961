"""A run on a server, with as much of `Session` as the command line uses."""

import asyncio
import base64
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from agentkit.asking import Answer, Asker, Question
from agentkit.client import Client
from agentkit.errors import AgentkitError, UsageError
from agentkit.events import Denial, Event, Result, Usage, from_dict
from agentkit.i18n import _
from agentkit.project.layers import make_layer
from agentkit.spec.agent import AgentSpec, Header
from agentkit.spec.extension import SessionStatus
from agentkit.spec.files import FileScope
from agentkit.spec.patterns import PatternSet
from agentkit.spec.settings import Mode, Settings
from agentkit.threads import in_thread

_UNKNOWN = SessionStatus(
    mode="guided",
    model="",
    usage=Usage(),
    context_tokens=0,
    context_window=None,
    models=(),
    tools=(),
    subagents=(),
    commands={},
    extensions={},
    mcp_servers={},
)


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
        self.agent = _stand_in(
            about, {k: run[k] for k in ("mode", "model")} if run else {}, settings
        )
        self.question: Question | None = None
        self._client, self._asker = client, asker
        self._unsent: dict[str, Any] = {
            "settings": settings,
            "result_schema": schema,
            **({"fork": True} if fork else {}),
        }
        self._status = replace(_UNKNOWN, commands=about["commands"])
        self._asking: asyncio.Future[Answer] | None = None
        self._is_interrupted = False
        if run:
            self._learn({**run, "question": None} if fork else run)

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
        return self._turn("runs", body={**body, "agent": self.agent.name})

    def command(self, line: str, **more: Any) -> AsyncIterator[Event]:
        return self.send(line, is_command=True, **more)

    def answer(
        self, answer: Answer | None = None, *, to: str | None = None
    ) -> AsyncIterator[Event]:
        assert self.question
        if answer is None:
            return self._asked_again(self.question)
        body = {"question": to or self.question.id, "answer": answer.text}
        return self._turn("runs", self.id, "answer", body=body | self._settings())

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

    async def set_mode(self, mode: Mode) -> None:
        await self._switch(mode=mode)

    async def set_model(self, model: str) -> None:
        await self._switch(model=model)

    async def status(self) -> SessionStatus:
        return replace(self._status, mode=self.agent.settings.mode, model=self.agent.settings.model)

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
            ticket = await self._call("POST", *path, body=body)
            self.id, self._unsent, events = ticket["run"], {}, self._client.follow(**ticket)
            while not isinstance(event := await in_thread(partial(next, events)), Result):
                if waiting and event.type != "notice":  # It was answered by another route.
                    waiting.cancel()
                if isinstance(event, Question) and self.agent.settings.on_ask == "wait":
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
                {"question": event.question.id, "answer": answer.text},
            )
        with suppress(AgentkitError):
            self._learn(await self._call("GET", "runs", self.id))
        yield replace(event, denials=denials)

    async def _answer_live(self, question: Question) -> None:
        if answer := await self._ask(question):
            body = {"question": question.id, "answer": answer.text}
            with suppress(UsageError):  # Someone else was quicker.
                await self._call("POST", "runs", self.id, "answer", body=body)

    async def _asked_again(self, question: Question) -> AsyncIterator[Event]:
        self._is_interrupted = False
        yield question
        if answer := await self._ask(question):
            async for event in self.answer(answer):
                yield event
        else:
            yield Result(run=self.id, agent=self.agent.name, status="parked", question=question)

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
        make_layer("flags", "That", settings)
        if self._unsent:
            self._unsent["settings"] = {**self._unsent["settings"], **settings}
        else:
            await self._call("PATCH", "runs", self.id, body=settings)
        self.agent.settings = self.agent.settings.model_copy(update=settings)

    async def _call(self, method: str, *path: str, body: Any = None) -> Any:
        return await in_thread(partial(self._client.request, method, *path, body=body))

    def _settings(self) -> dict[str, Any]:
        return {"settings": self._unsent.get("settings", {})}

    def _begun(self) -> str:
        if not self.id or "fork" in self._unsent:
            raise UsageError(_("There is nothing to do. Give a prompt, or pipe some text in."))
        return self.id

    def _learn(self, run: Mapping[str, Any]) -> None:
        question = run["question"] and from_dict({**run["question"], "type": "question"})
        self.question = cast("Question | None", question)
        known = {k: v for k, v in (run["live"] or {}).items() if hasattr(self._status, k)}
        self._status = replace(self._status, **{**known, "usage": Usage(**run["usage"])})
        if not self._unsent:
            self.agent.settings = self.agent.settings.model_copy(update={"mode": run["mode"]})


def _stand_in(
    about: Mapping[str, Any], saved: Mapping[str, Any], given: Mapping[str, Any]
) -> AgentSpec[Any]:
    """What a front end shows of an agent. It can read no file here."""
    agent: AgentSpec[Any] = type(
        "Remote", (AgentSpec,), {"name": about["name"], "__doc__": about["description"]}
    )()
    agent.header = about["header"] and Header(**about["header"])
    shown = {key: value for key, value in given.items() if key in about["settings"]}
    agent.settings = Settings.model_validate({**about["settings"], **saved, **shown})
    nothing = PatternSet(())
    agent.files = FileScope(agent.settings.project, (), (), Path.home(), Path(), nothing, nothing)
    return agent


def _attachment(path: Path) -> dict[str, str]:
    try:
        with path.open("rb") as file:
            content = file.read(20 * 2**20 + 1)
    except OSError as error:
        raise UsageError(_("Cannot attach {path}: {why}.", path=path, why=error.strerror)) from None
    return {"name": str(path.resolve()), "content": base64.b64encode(content).decode()}
