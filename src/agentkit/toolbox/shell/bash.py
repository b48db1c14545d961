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
from agentkit.spec.tools import tool
from agentkit.toolbox.methods import tools_of
from agentkit.toolbox.shell.sandbox import Sandbox
from agentkit.toolbox.tool import Tool

MAX_OUTPUT_BYTES = 8 * 2**20

_PASSED_ON = ("PATH", "LANG", "LC_ALL", "TZ")


def bash_tool(setup: Setup) -> Tool:
    settings = setup.settings
    (made,) = tools_of(_Shell(setup), "shell")
    network = ", ".join(settings.sandbox_domains) or "none"
    limits = f" It sees only your readable and writable folders and /tmp. Network: {network}."
    return replace(
        made,
        name="Bash",
        effect="write" if settings.sandbox and not settings.sandbox_domains else "external",
        description=made.description + (limits if settings.sandbox else ""),
    )


class _Shell(Member):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._sandbox = Sandbox(setup.files, setup.settings.sandbox_domains)
        # One command could rearrange folders between another's survey and its start.
        self._one_at_a_time = asyncio.Lock()

    @tool(label=lambda a: _("Run {command}", command=a["command"]))
    async def bash(
        self,
        command: str,
        description: str = "",
        timeout: Annotated[int, Field(gt=0, le=3_600_000, description="Milliseconds")] = 120_000,
    ) -> str:
        """Run a bash command in the project's folder. Nothing carries over between commands."""
        workspace = self._setup.workspace
        env = {name: workspace.env[name] for name in _PASSED_ON if name in workspace.env}
        notes: list[str] = []
        if self._setup.settings.sandbox:
            async with self._one_at_a_time, self._sandbox.around(command, notes) as argv:
                status, text = await _capture(argv, workspace.root, env, timeout / 1000)
        else:
            env["HOME"] = str(workspace.home)
            status, text = await _capture(
                ["bash", "-c", command], workspace.root, env, timeout / 1000
            )
        text = "\n".join([text.rstrip(), *notes]).strip()
        if notes:
            raise RefusedError(text)
        if status is None:
            raise ToolError(f"Stopped after {timeout / 1000:g} seconds.\n{text}")
        if status:
            raise ToolError(f"Exit code {status}\n{text}")
        return text


async def _capture(
    argv: Sequence[str], cwd: Path, env: dict[str, str], seconds: float
) -> tuple[int | None, str]:
    """The exit status, or None if time ran out, and the output."""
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
    output, status = bytearray(), None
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
        output[output.rfind(b"\n") + 1 :] = b"(Output past 8 MiB was dropped.)"
    return status, output.decode(errors="replace")
