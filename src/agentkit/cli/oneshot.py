"""Driving one turn from the command line: signals, the person at the terminal, the exit code."""

import asyncio
import re
import signal
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, nullcontext, redirect_stdout
from typing import NoReturn

import typer

from agentkit.asking import Answer, Asker, Question
from agentkit.cli.options import PromptOptions, TurnOptions
from agentkit.cli.report import Report
from agentkit.cli.stdin import read_piped
from agentkit.cli.trust import retry_once_trusted
from agentkit.events import Event, Result
from agentkit.i18n import _
from agentkit.remote.places import AnySession
from agentkit.terminal.keyboard import open_terminal
from agentkit.terminal.screen import Screen
from agentkit.terminal.theme import Look

Opener = Callable[[Asker | None], AbstractAsyncContextManager[AnySession]]
Starter = Callable[[AnySession, Screen], AsyncIterator[Event]]


def drive(opener: Opener, starter: Starter, options: TurnOptions) -> NoReturn:
    driver = _Driver(options, Screen(sys.stdout), Screen(sys.stderr))
    # What a plugin prints must not end up in the answer.
    with redirect_stdout(sys.stderr):
        code = retry_once_trusted(lambda: asyncio.run(driver.run(opener, starter)), options)
    raise typer.Exit(code)


def prompting(prompt: str, options: PromptOptions) -> Starter:
    """Send the prompt with whatever is piped in. Waiting for that counts against the time limit."""

    async def start(session: AnySession, err: Screen) -> AsyncIterator[Event]:
        limit, began = session.agent.settings.timeout, time.monotonic()
        try:
            async with asyncio.timeout(limit):
                piped = "" if options.no_stdin else await read_piped(err.say)
        except TimeoutError:
            error = _("Time ran out while waiting for standard input. Pass --no-stdin to skip it.")
            yield Result(run=None, agent=session.agent.name, status="limit", error=error)
            return
        left = limit and max(limit - (time.monotonic() - began), 0.001)
        is_command = re.match(r"/[\w:-]+(\s|$)", prompt) and (await session.status()).commands
        begin = session.command if is_command else session.send
        async for event in begin(prompt, piped=piped, attach=options.attach or (), timeout=left):
            yield event

    return start


class _Driver:
    def __init__(self, options: TurnOptions, out: Screen, err: Screen) -> None:
        self._options, self._out, self._err = options, out, err
        self._report = Report(options, out, err)
        self._signal: int | None = None
        self._has_begun = False

    async def run(self, opener: Opener, starter: Starter) -> int:
        async with opener(self) as session:
            self._session = session
            for screen in (self._out, self._err):
                screen.restyle(Look.of(session.agent.settings))
            watching = asyncio.create_task(self._watch(starter(session, self._err)))
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                    asyncio.get_running_loop().add_signal_handler(
                        number, self._stop, number, watching
                    )
            try:
                result = await watching
            except asyncio.CancelledError:
                result = Result(run=None, agent=session.agent.name, status="interrupted")
                self._report.show(result)
            finally:
                if self._report.progress:
                    self._report.progress.stop()
            self._report.conclude(result, session.agent.settings)
        if result.status == "interrupted" and self._signal:
            return 128 + self._signal
        return result.exit_code

    async def ask(self, question: Question) -> Answer:
        on_ask = self._session.agent.settings.on_ask
        terminal = None if on_ask == "deny" or self._options.on_ask == "park" else open_terminal()
        if terminal is None:
            if on_ask == "wait":
                command = self._report.answer_command(self._session.id, question)
                self._err.say(_("To answer: {command}", command=command), "warning")
            raise EOFError
        from agentkit.terminal.asker import TerminalAsker  # Importing prompt_toolkit is slow.

        progress = self._report.progress
        with terminal:
            return await TerminalAsker(
                terminal, self._err, progress.paused if progress else nullcontext
            ).ask(question)

    async def _watch(self, events: AsyncIterator[Event]) -> Result:
        async for event in events:
            self._has_begun = True
            self._report.show(event)
        assert isinstance(event, Result)
        return event

    def _stop(self, number: int, watching: asyncio.Task[Result]) -> None:
        self._signal = self._signal or number
        if self._has_begun:
            self._interrupting = asyncio.create_task(self._session.interrupt())
        else:
            watching.cancel()
