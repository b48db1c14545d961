"""The Bash tool."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from agentkit.i18n import _
from agentkit.project.setup import Setup
from agentkit.runs.undo.recording import UndoLog
from agentkit.spec.member import Member
from agentkit.spec.settings import Settings
from agentkit.spec.tools import Effect, tool
from agentkit.toolbox.methods import tools_of
from agentkit.toolbox.tool import Tool

if TYPE_CHECKING:
    from agentkit.toolbox.shell.runner import CommandRunner


class Shell(Member):
    """A session's commands. With an `undo` log, what they change is recorded there."""

    def __init__(self, setup: Setup, undo: UndoLog | None = None) -> None:
        self._setup = setup
        self._undo = undo
        self._runner: CommandRunner | None = None
        # One command could rearrange folders between another's survey and its start.
        self._one_at_a_time = asyncio.Lock()

    @tool(label=lambda args: _("Run {command}", command=args["command"]))
    async def bash(
        self,
        command: str,
        description: str = "",
        timeout: Annotated[int, Field(gt=0, le=3_600_000, description="Milliseconds")] = 120_000,
    ) -> str:
        """Run a bash command in the project's folder. Nothing carries over between commands."""
        from agentkit.toolbox.shell.runner import CommandRunner

        async with self._one_at_a_time:
            if self._runner is None:
                self._runner = CommandRunner(self._setup, self._undo)
            return await self._runner.run(command, timeout / 1000)

    async def settle(self) -> None:
        """Let no command outlast its turn."""
        if self._runner:
            await self._runner.settle()

    async def close(self) -> None:
        if self._runner:
            await self._runner.close()


def bash_tool(shell: Shell, settings: Settings) -> Tool:
    """The Bash tool. Its effect is "write" in a sandbox with no network, and else "external"."""
    (bash,) = tools_of(shell, "shell")
    description = bash.description
    if settings.sandbox:
        network = ", ".join(settings.sandbox_domains) or "none"
        description += (
            " It sees only your readable and writable folders, the programs on the PATH, and /tmp."
            f" git can read, but not change, a repository. Network: {network}."
        )
    is_contained = settings.sandbox and not settings.sandbox_domains
    effect: Effect = "write" if is_contained else "external"
    return replace(
        bash, name="Bash", effect=effect, description=description, is_untrusted=not is_contained
    )
