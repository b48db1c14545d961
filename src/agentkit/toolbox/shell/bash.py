"""The Bash tool."""

import asyncio
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from agentkit.errors import RefusedError, ToolError
from agentkit.i18n import _
from agentkit.project.setup import Setup
from agentkit.spec.member import Member
from agentkit.spec.tools import Effect, tool
from agentkit.toolbox.methods import tools_of
from agentkit.toolbox.shell.sandbox import Sandbox
from agentkit.toolbox.tool import Tool

MAX_OUTPUT_BYTES = 8 * 2**20

_INHERITED_VARIABLES = ("PATH", "LANG", "LC_ALL", "TZ")


def bash_tool(setup: Setup) -> Tool:
    """The Bash tool. Its effect is "write" in a sandbox with no network, and else "external"."""
    settings = setup.settings
    (bash,) = tools_of(_Shell(setup), "shell")
    description = bash.description
    if settings.sandbox:
        network = ", ".join(settings.sandbox_domains) or "none"
        description += (
            f" It sees only your readable and writable folders and /tmp. Network: {network}."
        )
    is_contained = settings.sandbox and not settings.sandbox_domains
    effect: Effect = "write" if is_contained else "external"
    return replace(bash, name="Bash", effect=effect, description=description)


class _Shell(Member):
    """Runs a session's commands, in the sandbox unless that is turned off."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._sandbox = Sandbox(setup.files, setup.settings.sandbox_domains)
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
        workspace = self._setup.workspace
        seconds = timeout / 1000
        env = {}
        for name in _INHERITED_VARIABLES:
            if name in workspace.env:
                env[name] = workspace.env[name]

        violations: list[str] = []
        if self._setup.settings.sandbox:
            async with self._one_at_a_time, self._sandbox.around(command, violations) as argv:
                status, text = await _capture(argv, workspace.root, env, seconds)
        else:
            env["HOME"] = str(workspace.home)
            status, text = await _capture(["bash", "-c", command], workspace.root, env, seconds)

        text = "\n".join([text.rstrip(), *violations]).strip()
        if violations:
            raise RefusedError(text)
        if status is None:
            raise ToolError(f"Stopped after {seconds:g} seconds.\n{text}")
        if status:
            raise ToolError(f"Exit code {status}\n{text}")
        return text


async def _capture(
    argv: Sequence[str], cwd: Path, env: dict[str, str], seconds: float
) -> tuple[int | None, str]:
    """Run a program. Return its exit status, or None if time ran out, and its output."""
    process = await asyncio.create_subprocess_exec(
        *argv,
        cwd=cwd,
        env=env,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout
    output = bytearray()
    status = None
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while chunk := await process.stdout.read(2**16):
                    if len(output) <= MAX_OUTPUT_BYTES:
                        output += chunk
                status = await process.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.communicate()
    if len(output) > MAX_OUTPUT_BYTES:  # Cut at a line's end: half a secret would not be scrubbed.
        last_line_start = output.rfind(b"\n") + 1
        output[last_line_start:] = b"(Output past 8 MiB was dropped.)"
    return status, output.decode(errors="replace")
