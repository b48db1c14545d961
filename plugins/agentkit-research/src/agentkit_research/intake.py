"""Keeping a file that is already in the project."""

import asyncio
import shutil
from pathlib import Path
from tempfile import mkdtemp

from agentkit import ToolError, tool
from agentkit.extending import Extension

_MAX_MIB = 50
"""The limit of the sources extension, checked here so that a huge file is never copied."""


class Intake(Extension):
    """A tool that copies a project file into the sources.

    It is an extension because only an extension can call another tool, here `save_to_sources`.
    """

    requires = ("sources",)

    @tool(effect="write", label="Keep {path}")
    async def keep_file(self, path: str, replaces: str = "") -> str:
        """Keep a copy of a file that you may read as a source. Returns the copy's path.

        `replaces` is the path of the source that holds an earlier version of it.
        """
        file = self.files.for_reading(path)
        if not file.is_file():
            raise ToolError(f"{path} is not a file. Find files with Glob, and keep each one.")
        if file.stat().st_size > _MAX_MIB * 2**20:
            raise ToolError(f"A source can be at most {_MAX_MIB} MiB.")
        self.run.files.mkdir(parents=True, exist_ok=True)
        copy = Path(mkdtemp(prefix="intake-", dir=self.run.files), file.name)
        await asyncio.to_thread(shutil.copyfile, file, copy)
        saved = await self.session.call_tool(
            "save_to_sources",
            path=str(copy),
            origin=f"file {self.files.shown(file)}",
            replaces=replaces,
        )
        if saved.status != "ok":
            # Keep the copy. A call parked for approval looks like any other error here, and it
            # needs the copy when it is resumed.
            raise ToolError(saved.text)
        shutil.rmtree(copy.parent)
        return saved.text
