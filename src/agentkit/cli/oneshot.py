"""Driving one turn from the command line: signals, the person at the terminal, the exit code."""

import asyncio
import re
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from typing import Any, NoReturn

import typer

from agentkit.asking import Answer, Question
from agentkit.backends.choice import AnySession, client_settings_of
from agentkit.cli.options import PromptOptions, TurnOptions
from agentkit.cli.signals import StopSignals
from agentkit.cli.stdin import read_piped
from agentkit.cli.turn_output import TurnOutput, answer_command
from agentkit.cli.untrusted import retry_once_trusted
from agentkit.events import Event, Result
from agentkit.i18n import _
from agentkit.stdout import only_for_results
from agentkit.terminal.keyboard import is_watched, open_terminal
from agentkit.terminal.screen import Screen
from agentkit.terminal.theme import Look
from agentkit.toolbox.mcp.names import may_be_a_prompt

Opener = Callable[..., AbstractAsyncContextManager[AnySession]]
"""Opens a session, given the keywords `asker` and `announce`."""
Starter = Callable[[AnySession, Screen], AsyncIterator[Event]]
"""Begins a turn, given the session and the screen for stderr."""


def drive(opener: Opener, starter: Starter, options: TurnOptions) -> NoReturn:
    """Open a session, run one turn in it, and exit with the turn's code."""
    with only_for_results() as stdout:
        driver = _Driver(options, Screen(stdout), Screen(sys.stderr))
        code = retry_once_trusted(lambda: asyncio.run(driver.run(opener, starter)), options)
    raise typer.Exit(code)


def prompting(prompt: str, options: PromptOptions) -> Starter:
    """Send the prompt with whatever is piped in. Waiting for that counts against the time limit."""

    async def start(session: AnySession, err: Screen) -> AsyncIterator[Event]:
        settings = client_settings_of(session)
        began = time.monotonic()
        limit = settings.timeout
        try:
            async with asyncio.timeout(limit):
                piped = "" if options.no_stdin else await read_piped(err.say)
        except TimeoutError:
            error = _("Time ran out while waiting for standard input. Pass --no-stdin to skip it.")
            yield Result(run=None, agent=settings.agent, status="limit", error=error)
            return
        left = limit
        if limit:
            elapsed = time.monotonic() - began
            left = max(limit - elapsed, 0.001)
        attach = options.attach or ()
        if session.question and not (prompt or piped or attach):
            events = session.answer()  # It may have been answered from elsewhere.
        else:
            events = send_typed(session, prompt, piped=piped, attach=attach, timeout=left)
        async for event in events:
            yield _naming_whole_limit(event, limit, began)

    return start


def _naming_whole_limit(event: Event, limit: float | None, began: float) -> Event:
    """Make a timeout's error name the whole time limit, not the part left for the turn."""
    is_out_of_time = limit is not None and time.monotonic() - began >= limit
    if isinstance(event, Result) and event.status == "limit" and is_out_of_time:
        error = _("The time limit of {seconds} s ran out.", seconds=f"{limit:g}")
        return replace(event, error=error)
    return event


async def send_typed(session: AnySession, prompt: str, **more: Any) -> AsyncIterator[Event]:
    """Run a turn for a prompt that was typed, and so may be one of the agent's slash commands."""
    is_command = False
    if re.match(r"/[\w:-]+(\s|$)", prompt):
        status = await session.status()
        may_be_a_servers = bool(status.mcp_servers) and may_be_a_prompt(prompt.split()[0][1:])
        is_command = bool(status.commands) or may_be_a_servers
    begin = session.command if is_command else session.send
    async for event in begin(prompt, **more):
        yield event


class _Driver:
    """Runs one turn and reports it. It is also the session's `Asker`."""

    def __init__(self, options: TurnOptions, out: Screen, err: Screen) -> None:
        self._options = options
        self._out = out
        self._err = err
        self._output = TurnOutput(options, out, err)
        self._has_begun = False

    async def run(self, opener: Opener, starter: Starter) -> int:
        """Run the turn, and return the exit code."""
        async with opener(asker=self, announce=not is_watched()) as session:
            self._session = session
            settings = client_settings_of(session)
            for screen in (self._out, self._err):
                screen.restyle(Look(settings.language, settings.theme))
            watching = asyncio.create_task(self._watch(starter(session, self._err)))
            signals = StopSignals(lambda: self._stop(watching))
            try:
                result = await watching
            except asyncio.CancelledError:
                result = Result(run=None, agent=settings.agent, status="interrupted")
                self._output.show(result)
            finally:
                if self._output.progress:
                    self._output.progress.stop()
            self._output.conclude(result, settings.max_budget_usd)
        if result.status == "interrupted" and signals.exit_code:
            return signals.exit_code
        return result.exit_code

    async def ask(self, question: Question) -> Answer:
        """Ask at the terminal. Raises `EOFError` if there is none, or the run is not to ask."""
        on_ask = client_settings_of(self._session).on_ask
        may_ask = on_ask != "deny" and self._options.on_ask != "park"
        terminal = open_terminal() if may_ask else None
        if terminal is None:
            if on_ask == "wait":
                command = answer_command(self._session.id, question, self._options)
                self._err.say(_("To answer: {command}", command=command), "warning")
            raise EOFError
        from agentkit.terminal.asker import TerminalAsker  # Importing prompt_toolkit is slow.

        progress = self._output.progress
        pause_progress = progress.paused if progress else nullcontext
        with terminal:
            return await TerminalAsker(terminal, self._err, pause_progress).ask(question)

    async def _watch(self, events: AsyncIterator[Event]) -> Result:
        """Show each event, and return the last, which is the result."""
        async for event in events:
            self._has_begun = True
            self._output.show(event)
        assert isinstance(event, Result)
        return event

    def _stop(self, watching: asyncio.Task[Result]) -> None:
        """Interrupt the turn, or cancel the wait for it if it has not begun."""
        if self._has_begun:
            self._interrupting = asyncio.create_task(self._session.interrupt())
        else:
            watching.cancel()
