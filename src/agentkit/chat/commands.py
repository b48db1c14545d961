"""The slash commands."""

import base64
import re
import shutil
import subprocess
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, cast

from rich.table import Table
from rich.text import Text

from agentkit.chat.controller import Chat
from agentkit.chat.keys import key_help
from agentkit.chat.view import Line
from agentkit.chat.widgets import mode_name
from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.runs import Run
from agentkit.spec.agent import source_of
from agentkit.spec.markdown import MarkdownAgent
from agentkit.terminal.drawing import coloured_diff
from agentkit.terminal.wording import money, run_choices
from agentkit.threads import in_thread
from agentkit.toolbox.mcp.names import may_be_a_prompt

_RUNS_OFFERED = 30
_MODES = ("guided", "interactive", "plan")
_CLIPBOARDS = (("pbcopy",), ("wl-copy",), ("xclip", "-selection", "clipboard"))


class _Command(NamedTuple):
    """One of the chat's own slash commands."""

    run: Callable[[Chat, str], Awaitable[None]]
    """Takes the chat, and whatever was typed after the command's name."""
    about: str


def command_help() -> dict[str, str]:
    """Each of the chat's own commands, with its line in /help."""
    return {name: command.about for name, command in _commands().items()}


async def obey(chat: Chat, line: str) -> None:
    """Run a slash command: one of the chat's own, or else one that the session offers."""
    words = line.split(maxsplit=1)
    if Line(line).asks_to_leave:
        words = ["/exit"]
    name = words[0].removeprefix("/")
    argument = words[1].strip() if len(words) > 1 else ""
    # The session judges `server:prompt`, since that server may have yet to start.
    if name not in chat.view.commands and not may_be_a_prompt(name):
        raise UsageError(
            _(
                "There is no command {name}: see /help. To send it as text, start with a space.",
                name=chat.session.scrub(words[0]),
            )
        )
    command = _commands().get(name)
    if command:
        await command.run(chat, argument)
    else:
        await chat.watch(chat.session.command(line))


def _commands() -> dict[str, _Command]:
    return {
        "help": _Command(_help, _("List the commands and keys")),
        "new": _Command(_new, _("Start a fresh conversation")),
        "resume": _Command(_resume, _("Go back to an earlier run")),
        "plan": _Command(_plan, _("Plan first, and change nothing")),
        "mode": _Command(_mode, _("Choose how much runs unasked")),
        "model": _Command(_model, _("Choose the model")),
        "usage": _Command(_usage, _("Show tokens, cost and context")),
        "mcp": _Command(_mcp, _("Show the MCP servers")),
        "compact": _Command(_compact, _("Summarise the conversation, to free context")),
        "diff": _Command(_diff, _("Show what this run has changed")),
        "undo": _Command(_undo, _("Restore the files of the latest change")),
        "copy": _Command(_copy, _("Copy the latest answer")),
        "exit": _Command(_exit, _("Leave")),
    }


async def _help(chat: Chat, _argument: str) -> None:
    await chat.list_commands(connect=True)
    rows = {f"/{name}": about for name, about in chat.view.commands.items()}
    rows["!…"] = _("Run a shell command, as the agent would")
    if chat.view.has_keyboard:
        rows.update(key_help())
    look = chat.view.screen.look
    grid = Table.grid(padding=(0, 2))
    for name, about in rows.items():
        grid.add_row(
            Text(look.words(name), "accent"),
            Text(look.words(about), no_wrap=True, overflow="ellipsis"),
        )
    chat.view.draw(grid)


async def _new(chat: Chat, _argument: str) -> None:
    spec = type(chat.session.agent)
    markdown_file = source_of(spec) if issubclass(spec, MarkdownAgent) else None
    await chat.switch(partial(chat.backend.open, markdown_file or spec.name))


async def _resume(chat: Chat, ref: str) -> None:
    if not ref:
        ref = await _choose_run(chat)
    elif ref == "last":
        latest = next(_other_runs(chat), None)
        if latest is not None:
            ref = latest.id
    if ref and chat.backend.find(ref).id != chat.session.id:
        await chat.switch(partial(chat.backend.resume, ref))


async def _choose_run(chat: Chat) -> str:
    """Offer the latest runs. Returns the chosen one's id, or whatever else was typed."""
    runs = list(islice(_other_runs(chat), _RUNS_OFFERED))
    if not runs:
        raise UsageError(_("There is no other run."))
    descriptions = run_choices(runs, chat.view.screen.look)
    options = []
    for description, run in zip(descriptions, runs, strict=True):
        # Two runs can read alike, so each line ends with enough of its id to tell them apart.
        options.append(f"{description}  …{run.id[-4:]}")
    picked = await chat.choose(_("Which run?"), options)
    if picked in options:
        return runs[options.index(picked)].id
    return picked


def _other_runs(chat: Chat) -> Iterator[Run]:
    """Every run but the chat's own, the latest first."""
    for run in chat.backend.runs():
        if run.id != chat.session.id:
            yield run


async def _plan(chat: Chat, message: str) -> None:
    await _mode(chat, "plan")
    if message:
        await chat.send(Line(message))


async def _mode(chat: Chat, name: str) -> None:
    look = chat.view.screen.look
    modes_by_label = {look.words(mode_name(mode)): mode for mode in _MODES}
    if not name:
        name = await chat.choose(_("Which mode?"), list(modes_by_label))
    if name:
        await chat.session.set_mode(cast("Any", modes_by_label.get(name, name.lower())))
        chat.view.say(_("Mode: {name}", name=mode_name(chat.session.agent.settings.mode)))


async def _model(chat: Chat, name: str) -> None:
    status = await chat.session.status()
    models = list(status.models) or ["haiku", "sonnet", "opus"]
    if not name:
        name = await chat.choose(_("Which model?"), models)
    if name:
        await chat.session.set_model(name)
        chat.view.say(_("Model: {name}", name=name))


async def _usage(chat: Chat, _argument: str) -> None:
    status = await chat.session.status()
    usage = status.usage
    budget = chat.session.agent.settings.max_budget_usd
    cost = money(usage.cost_usd)
    if budget:
        cost += f" / {money(budget)}"
    context = f"{status.context_tokens:,}"
    if status.context_window:
        context += f" / {status.context_window:,}"
    chat.view.say(
        _(
            "Cost: {cost}\nTokens: {sent} in, {received} out\nContext: {context}",
            cost=cost,
            sent=f"{usage.input_tokens:,}",
            received=f"{usage.output_tokens:,}",
            context=context,
        ),
        "none",
    )


async def _mcp(chat: Chat, _argument: str) -> None:
    status = await chat.session.status()
    for name, is_connected in status.mcp_servers.items():
        if is_connected:
            chat.view.say(_("{name}: connected", name=name), "none")
        else:
            chat.view.say(_("{name}: connects when needed", name=name), "none")
    if not status.mcp_servers:
        chat.view.say(_("This agent has no MCP servers."))


async def _compact(chat: Chat, _argument: str) -> None:
    result = await chat.watch(chat.session.compact())
    if result.status == "done":
        chat.view.say(_("The conversation has been summarised."))


async def _diff(chat: Chat, turn: str) -> None:
    if not re.fullmatch(r"(-?[0-9]{1,9})?", turn):
        raise UsageError(_("Give a turn's number, or -1 for the latest."))
    run = chat.run_so_far()
    patch = await in_thread(partial(run.diff, int(turn) if turn else None)) if run else ""
    if patch:
        chat.view.draw(coloured_diff(patch))
    else:
        chat.view.say(_("No file has been changed."))


async def _undo(chat: Chat, _argument: str) -> None:
    run = chat.run_so_far()
    entries_before = sum(1 for _entry in run.transcript()) if run else 0
    restored = await chat.session.undo()
    for path in restored:
        chat.view.say(_("Restored {path}", path=path))
    if not restored:
        chat.view.say(_("There is nothing to undo."))
    for entry in islice(run.transcript() if run else (), entries_before, None):
        if entry.get("level") == "warning":  # It says what was left out.
            chat.view.say(entry["text"], "warning")


async def _copy(chat: Chat, _argument: str) -> None:
    if not (chat.last_answer and chat.view.has_keyboard):
        raise UsageError(_("There is nothing to copy."))
    content = chat.last_answer.encode(errors="replace")
    # The OSC 52 escape works over ssh. Not every terminal has it, so a program is tried too.
    encoded = base64.b64encode(content).decode()
    print(f"\x1b]52;c;{encoded}\a", end="", file=chat.view.screen.stream, flush=True)
    program = _clipboard_program()
    if program:
        quiet = subprocess.DEVNULL
        await in_thread(partial(subprocess.run, program, input=content, stdout=quiet, stderr=quiet))
    chat.view.say(_("Sent to the clipboard."))


def _clipboard_program() -> tuple[str, ...] | None:
    """The command line of the first clipboard program that is installed."""
    for argv in _CLIPBOARDS:
        if shutil.which(argv[0]):
            return argv
    return None


async def _exit(chat: Chat, _argument: str) -> None:
    raise EOFError
