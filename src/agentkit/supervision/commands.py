"""What a person can type in place of a message: `/name arguments`, or `!` and a shell command."""

import secrets
from functools import partial

from agentkit.errors import UsageError, nearest
from agentkit.gates.policy import TYPED_PREFIX, Call
from agentkit.i18n import _
from agentkit.runs.journal import shorten
from agentkit.supervision.message import Message
from agentkit.supervision.runtime import SessionRuntime
from agentkit.supervision.state import RunState

_OUTPUT_TOLD = 20_000


def as_command(line: str, state: RunState, runtime: SessionRuntime) -> Message:
    """The message that carries a line out. Raises `UsageError` if it names no command."""
    state.require_open()
    if line.startswith("!"):
        return _shell_command(line, state, runtime)
    name, *rest = line.removeprefix("/").split(maxsplit=1) or [""]
    commands = state.setup.commands
    if name not in commands:
        raise UsageError(state.scrub(f"There is no command /{name}. {nearest(name, commands)}"))
    command = partial(commands[name].run, state.scrub("".join(rest).strip()))
    return Message(line, command=command, is_prompt=commands[name].is_prompt)


def _shell_command(line: str, state: RunState, runtime: SessionRuntime) -> Message:
    """A call of Bash, judged as the model's would be. The model is told of it later."""
    command = state.scrub(line[1:].strip())
    if not command or "Bash" not in runtime.toolbox.tools:
        raise UsageError(_("! takes a shell command, and needs an agent that has Bash."))

    async def run() -> str:
        call = Call(f"{TYPED_PREFIX}{secrets.token_hex(8)}", "Bash", {"command": command})
        result = await runtime.supervisor.perform(call)
        if result.status != "denied" and not state.mailbox.read():
            output = shorten(result.text, _OUTPUT_TOLD)
            state.tell_model(f"The person ran this command: {command}\nIts output:\n{output}")
        return result.text

    return Message(line, command=run, is_prompt=False)
