"""What a person can type in place of a message: `/name arguments`, or `!` and a shell command."""

import re
import secrets
from functools import partial

from agentkit.errors import UsageError, nearest
from agentkit.gates.policy import TYPED_PREFIX, Call
from agentkit.i18n import _
from agentkit.project.plugins.project_skills import folder_of_command
from agentkit.project.setup import Setup
from agentkit.runs.journal import shorten
from agentkit.spec.extension import SlashCommand
from agentkit.spec.tools import Output
from agentkit.supervision.message import Message
from agentkit.supervision.runtime import SessionRuntime
from agentkit.supervision.state import RunState
from agentkit.toolbox.mcp.names import prompt_meant

_OUTPUT_TOLD = 20_000


def as_command(line: str, state: RunState, runtime: SessionRuntime) -> Message:
    """The message that carries a line out. Raises `UsageError` if it names no command."""
    state.require_open()
    if line.startswith("!"):
        return _shell_command(line, state, runtime)
    name, *rest = line.removeprefix("/").split(maxsplit=1) or [""]
    arguments = state.scrub("".join(rest).strip())
    if command := state.setup.commands.get(name):
        run = partial(_run_own, command, arguments)
        return Message(line, command=run, is_prompt=command.is_prompt)
    # A server's prompts are known only once it has started, which it does within the turn.
    if prompt := prompt_meant(name, state.setup.own_servers):
        return Message(line, command=partial(_expand_prompt, prompt, arguments, state, runtime))
    raise _no_such_command(name, state, runtime)


def why_not_loaded(line: str, setup: Setup) -> str | None:
    """What to tell a person who typed one of the project's commands to an agent without skills."""
    typed = re.match(r"/([\w:-]+)(\s|$)", line)
    if typed is None or "skills" in setup.extensions.on:
        return None
    folder = folder_of_command(typed[1], setup.workspace)
    if folder is None:
        return None
    return _(
        "/{name} is in {folder}, which {agent} does not load. "
        'Set extensions = ["skills"] in agentkit.toml.',
        name=typed[1],
        folder=folder,
        agent=setup.agent.name,
    )


async def _run_own(command: SlashCommand, arguments: str) -> Output:
    return Output(await command.run(arguments))


async def _expand_prompt(
    name: str, arguments: str, state: RunState, runtime: SessionRuntime
) -> Output:
    prompt = runtime.servers.prompts.get(name)
    if prompt is None:
        raise _no_such_command(name, state, runtime)
    return await prompt.expand(arguments)


def _no_such_command(name: str, state: RunState, runtime: SessionRuntime) -> UsageError:
    hint = why_not_loaded(f"/{name}", state.setup) or nearest(name, runtime.status().commands)
    return UsageError(state.scrub(f"There is no command /{name}. {hint}"))


def _shell_command(line: str, state: RunState, runtime: SessionRuntime) -> Message:
    """A call of Bash, judged as the model's would be. The model is told of it later."""
    command = state.scrub(line[1:].strip())
    if not command or "Bash" not in runtime.toolbox.tools:
        raise UsageError(_("! takes a shell command, and needs an agent that has Bash."))

    async def run() -> Output:
        call = Call(f"{TYPED_PREFIX}{secrets.token_hex(8)}", "Bash", {"command": command})
        result = await runtime.supervisor.perform(call)
        if result.status != "denied" and not state.mailbox.read():
            output = shorten(result.text, _OUTPUT_TOLD)
            state.tell_model(f"The person ran this command: {command}\nIts output:\n{output}")
        return Output(result.text)

    return Message(line, command=run, is_prompt=False, is_told_later=True)
