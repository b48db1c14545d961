"""The slash commands."""

import base64
import shutil
import subprocess
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import islice
from typing import Any, cast

from rich.table import Table
from rich.text import Text

from agentkit.chat.controller import Chat
from agentkit.chat.keys import key_help
from agentkit.chat.view import Line
from agentkit.chat.widgets import mode_name
from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.spec.agent import source_of
from agentkit.spec.markdown import MarkdownAgent
from agentkit.terminal.wording import money, run_choices
from agentkit.threads import in_thread

_RUNS_OFFERED = 30
_MODES = ("guided", "interactive", "plan")
_CLIPBOARDS = (("pbcopy",), ("wl-copy",), ("xclip", "-selection", "clipboard"))


def command_help() -> dict[str, str]:
    return {name: about for name, (_run, about) in _commands().items()}


async def obey(chat: Chat, line: str) -> None:
    name, *rest = ("/exit" if line.strip() == "/quit" else line).split(maxsplit=1)
    if name[1:] not in chat.view.commands:
        raise UsageError(
            _(
                "There is no command {name}: see /help. To send it as text, start with a space.",
                name=chat.session.scrub(name),
            )
        )
    if name[1:] in _commands():
        await _commands()[name[1:]][0](chat, "".join(rest).strip())
    else:
        await chat.watch(chat.session.command(line))


def _commands() -> dict[str, tuple[Callable[[Chat, str], Awaitable[None]], str]]:
    return {
        "help": (_help, _("List the commands and keys")),
        "new": (_new, _("Start a fresh conversation")),
        "resume": (_resume, _("Go back to an earlier run")),
        "plan": (_plan, _("Plan first, and change nothing")),
        "mode": (_mode, _("Choose how much runs unasked")),
        "model": (_model, _("Choose the model")),
        "usage": (_usage, _("Show tokens, cost and context")),
        "mcp": (_mcp, _("Show the MCP servers")),
        "compact": (_compact, _("Summarise the conversation, to free context")),
        "undo": (_undo, _("Restore the files of the latest change")),
        "copy": (_copy, _("Copy the latest answer")),
        "exit": (_exit, _("Leave")),
    }


async def _help(chat: Chat, _argument: str) -> None:
    look, grid = chat.view.screen.look, Table.grid(padding=(0, 2))
    rows = {f"/{name}": about for name, about in chat.view.commands.items()}
    for name, about in (rows | (key_help() if chat.view.has_keyboard else {})).items():
        grid.add_row(
            Text(look.words(name), "accent"),
            Text(look.words(about), no_wrap=True, overflow="ellipsis"),
        )
    chat.view.draw(grid)


async def _new(chat: Chat, _argument: str) -> None:
    spec = type(chat.session.agent)
    agent = source_of(spec) if issubclass(spec, MarkdownAgent) else spec.name
    await chat.switch(partial(chat.backend.open, agent or spec.name))


async def _resume(chat: Chat, ref: str) -> None:
    if not ref:
        runs = list(
            islice((r for r in chat.backend.runs() if r.id != chat.session.id), _RUNS_OFFERED)
        )
        if not runs:
            raise UsageError(_("There is no other run."))
        # Two runs can read alike, so each line ends with enough of its id to tell them apart.
        lines = [
            f"{line}  …{run.id[-4:]}"
            for line, run in zip(run_choices(runs, chat.view.screen.look), runs, strict=True)
        ]
        picked = await chat.choose(_("Which run?"), lines)
        ref = runs[lines.index(picked)].id if picked in lines else picked
    elif ref == "last":
        ref = next((r.id for r in chat.backend.runs() if r.id != chat.session.id), ref)
    if ref and chat.backend.find(ref).id != chat.session.id:
        await chat.switch(partial(chat.backend.resume, ref))


async def _plan(chat: Chat, message: str) -> None:
    await _mode(chat, "plan")
    if message:
        await chat.send(Line(message))


async def _mode(chat: Chat, name: str) -> None:
    modes = {chat.view.screen.look.words(mode_name(mode)): mode for mode in _MODES}
    if name := name or await chat.choose(_("Which mode?"), list(modes)):
        await chat.session.set_mode(cast("Any", modes.get(name, name)))
        chat.view.say(_("Mode: {name}", name=mode_name(chat.session.agent.settings.mode)))


async def _model(chat: Chat, name: str) -> None:
    models = list((await chat.session.status()).models) or ["haiku", "sonnet", "opus"]
    if name := name or await chat.choose(_("Which model?"), models):
        await chat.session.set_model(name)
        chat.view.say(_("Model: {name}", name=name))


async def _usage(chat: Chat, _argument: str) -> None:
    status, cap = await chat.session.status(), chat.session.agent.settings.max_budget_usd
    usage = status.usage
    cost = money(usage.cost_usd) + (f" / {money(cap)}" if cap else "")
    context = f"{status.context_tokens:,}" + (
        f" / {status.context_window:,}" if status.context_window else ""
    )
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
    servers = (await chat.session.status()).mcp_servers
    for name, is_connected in servers.items():
        state = (
            _("{name}: connected", name=name)
            if is_connected
            else _("{name}: connects when needed", name=name)
        )
        chat.view.say(state, "none")
    if not servers:
        chat.view.say(_("This agent has no MCP servers."))


async def _compact(chat: Chat, _argument: str) -> None:
    if (await chat.watch(chat.session.compact())).status == "done":
        chat.view.say(_("The conversation has been summarised."))


async def _undo(chat: Chat, _argument: str) -> None:
    restored = [_("Restored {path}", path=path) for path in await chat.session.undo()]
    for line in restored or [_("There is nothing to undo.")]:
        chat.view.say(line)


async def _copy(chat: Chat, _argument: str) -> None:
    if not (chat.last_answer and chat.view.has_keyboard):
        raise UsageError(_("There is nothing to copy."))
    content = chat.last_answer.encode(errors="replace")
    # The terminal's own way works over ssh. Not every terminal has it, so a program is tried too.
    print(
        f"\x1b]52;c;{base64.b64encode(content).decode()}\a",
        end="",
        file=chat.view.screen.stream,
        flush=True,
    )
    if program := next((argv for argv in _CLIPBOARDS if shutil.which(argv[0])), None):
        quiet = subprocess.DEVNULL
        await in_thread(partial(subprocess.run, program, input=content, stdout=quiet, stderr=quiet))
    chat.view.say(_("Sent to the clipboard."))


async def _exit(chat: Chat, _argument: str) -> None:
    raise EOFError
