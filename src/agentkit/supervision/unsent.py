"""What a turn had for the model when an MCP server stopped it. It goes with the next message."""

from collections.abc import Sequence

from agentkit.errors import ToolError, UsageError, describe
from agentkit.i18n import _
from agentkit.supervision.commands import as_command
from agentkit.supervision.message import Block, Message, command_blocks
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.runtime import SessionRuntime
from agentkit.supervision.state import RunState


def keep_blocks(blocks: Sequence[Block], state: RunState) -> None:
    """Keep each block once, however often the same message is tried."""
    unsent = state.record.unsent
    state.record.unsent = [block for block in unsent if block not in blocks] + list(blocks)


def keep_command(message: Message, state: RunState) -> None:
    """Keep a slash command as it was typed, since its text may have to come from a server."""
    line = state.scrub(message.typed)
    command = {"type": "command", "line": line, "piped": state.scrub(message.piped)}
    keep_blocks([*message.blocks, command], state)


async def kept_blocks(state: RunState, runtime: SessionRuntime, recorder: Recorder) -> list[Block]:
    """All that was kept, with each command carried out. The caller clears it once it is sent."""
    blocks = []
    for block in state.record.unsent:
        if block["type"] != "command":
            blocks.append(block)
            continue
        try:
            command = as_command(block["line"], state, runtime).command
            assert command
            blocks += command_blocks(await command(), block["piped"], state.scrub)
        except (UsageError, ToolError) as error:
            warning = _("{line} was not sent: {why}", line=block["line"], why=describe(error))
            recorder.notice(warning, "warning")
    return blocks
