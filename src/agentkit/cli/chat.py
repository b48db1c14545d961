"""agentkit chat"""

import asyncio
import os
import sys
from collections.abc import Coroutine
from contextlib import redirect_stdout
from functools import partial
from typing import Annotated, Any, NoReturn

import typer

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
        name = agent and backend.name_of(agent)
        run = next((r for r in backend.runs() if name in (None, r.agent)), None)
        if run is None:
            raise UsageError(_("There is no run to continue."))
        converse(partial(backend.resume, run.id), agent or run.agent, options)
    if agent is None:
        agents, prompts = backend.agents(), Prompts.open(options.look())
        if len(agents) == 1:
            (agent,) = agents
        elif prompts:
            agent = prompts.select(_("Which agent?"), agents)
    converse(partial(backend.open, agent or "assistant"), agent or "assistant", options)


def converse(opener: Opener, agent: str, options: ChatOptions) -> NoReturn:
    out, err = Screen(sys.stdout, options.look()), Screen(sys.stderr, options.look())
    terminal = open_terminal() if out.is_terminal and os.environ.get("TERM") != "dumb" else None
    piped = asyncio.run(read_piped(err.say)) if terminal else ""

    async def talk() -> int:
        # With a server's secrets unknown here, nothing that is typed can safely be kept.
        history = None if options.server else Workspace.find(options.project).state_dir / "history"
        own = command_help()
        view: View = LiveView(out, own, terminal, history) if terminal else PlainView(err, own, out)
        if piped.strip():
            view.waiting.append(Line(piped, is_typed=False))
        return await _until_signalled(
            Chat(view, options.backend, options.settings(), obey).run(opener)
        )

    with redirect_stdout(sys.stderr):
        try:
            code = retry_once_trusted(lambda: asyncio.run(talk()), options)
        except (NotConfiguredError, ProviderError) as error:
            _offer_the_wizard(error, agent, options, err)
            code = retry_once_trusted(lambda: asyncio.run(talk()), options)
    raise typer.Exit(code)


def _offer_the_wizard(error: Exception, agent: str, options: ChatOptions, err: Screen) -> None:
    from agentkit.onboarding.flow import set_up_project

    prompts = Prompts.open(err.look)
    if prompts is None or options.server:
        raise error
    err.say(describe(error), "warning")
    if not prompts.confirm(_("Set that up now?"), default=True):
        raise typer.Exit(getattr(error, "exit_code", 1))
    set_up_project(Workspace.find(options.project), agent, {}, prompts, err)


async def _until_signalled(work: Coroutine[Any, Any, int]) -> int:
    task = asyncio.create_task(work)
    signals = StopSignals(task.cancel)
    await asyncio.wait([task])
    return signals.exit_code or task.result()
