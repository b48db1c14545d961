"""agentkit chat"""

import asyncio
import os
import sys
from collections.abc import Coroutine
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from agentkit.backends.choice import Backend
from agentkit.chat.commands import command_help, obey
from agentkit.chat.controller import Chat, Opener
from agentkit.chat.live import LiveView
from agentkit.chat.plain import PlainView
from agentkit.chat.view import Line, View
from agentkit.cli.options import ChatOptions, OptionalAgent, with_options
from agentkit.cli.signals import StopSignals
from agentkit.cli.stdin import read_piped
from agentkit.cli.untrusted import retry_once_trusted
from agentkit.errors import NotConfiguredError, ProviderError, UsageError, describe
from agentkit.i18n import _
from agentkit.project.files.workspace import Workspace
from agentkit.terminal.keyboard import open_terminal
from agentkit.terminal.prompts import Prompts
from agentkit.terminal.screen import Screen

if TYPE_CHECKING:
    from agentkit.runs import Run


@with_options
def chat(
    agent: OptionalAgent = None,
    carry_on: Annotated[
        bool, typer.Option("--continue", "-c", help="Reopen the agent's latest run.")
    ] = False,
    *,
    options: ChatOptions,
) -> None:
    """Talk with an agent. Piped text is the first message."""
    backend = options.backend
    if carry_on:
        run = _latest_run(backend, agent)
        converse(partial(backend.resume, run.id), agent or run.agent, options)
    if agent is None:
        agent = _pick_agent(backend, options)
    agent = agent or "assistant"
    converse(partial(backend.open, agent), agent, options)


def _latest_run(backend: Backend, agent: str | None) -> "Run":
    """The agent's newest run, or the newest of all if no agent is given."""
    name = backend.name_of(agent) if agent else agent
    for run in backend.runs():
        if name is None or run.agent == name:
            return run
    raise UsageError(_("There is no run to continue."))


def _pick_agent(backend: Backend, options: ChatOptions) -> str | None:
    """The only agent, or the one that the person picks. None if there is nobody to ask."""
    agents = backend.agents()
    prompts = Prompts.open(options.look())
    if len(agents) == 1:
        (agent,) = agents
        return agent
    if prompts:
        return prompts.select(_("Which agent?"), agents)
    return None


def converse(opener: Opener, agent: str, options: ChatOptions) -> NoReturn:
    """Run the chat until the person leaves, and then exit."""
    out = Screen(sys.stdout, options.look())
    err = Screen(sys.stderr, options.look())
    terminal = None
    if out.is_terminal and os.environ.get("TERM") != "dumb":
        terminal = open_terminal()
    piped = asyncio.run(read_piped(err.say)) if terminal else ""

    async def talk() -> int:
        history = _history_file(options)
        commands = command_help()
        view: View
        if terminal:
            view = LiveView(out, commands, terminal, history)
        else:
            view = PlainView(err, commands, out)
        if piped.strip():
            view.waiting.append(Line(piped, is_typed=False))
        controller = Chat(view, options.backend, options.settings(), obey)
        return await _until_signalled(controller.run(opener))

    with redirect_stdout(sys.stderr):
        try:
            code = retry_once_trusted(lambda: asyncio.run(talk()), options)
        except (NotConfiguredError, ProviderError) as error:
            _offer_the_wizard(error, agent, options, err)
            code = retry_once_trusted(lambda: asyncio.run(talk()), options)
    raise typer.Exit(code)


def _history_file(options: ChatOptions) -> Path | None:
    if options.server:
        return None  # The server's secrets are unknown here, so nothing typed can safely be kept.
    return Workspace.find(options.project).state_dir / "history"


def _offer_the_wizard(error: Exception, agent: str, options: ChatOptions, err: Screen) -> None:
    """Run the wizard to fix `error`. Raises if that is impossible, or the person declines."""
    from agentkit.onboarding.flow import set_up_project

    prompts = Prompts.open(err.look)
    if prompts is None or options.server:
        raise error
    err.say(describe(error), "warning")
    if not prompts.confirm(_("Set that up now?"), default=True):
        raise typer.Exit(getattr(error, "exit_code", 1))
    set_up_project(Workspace.find(options.project), agent, {}, prompts, err)


async def _until_signalled(work: Coroutine[Any, Any, int]) -> int:
    """Run `work` for its exit code. A stop signal cancels it, and gives the code instead."""
    task = asyncio.create_task(work)
    signals = StopSignals(task.cancel)
    await asyncio.wait([task])
    return signals.exit_code or task.result()
