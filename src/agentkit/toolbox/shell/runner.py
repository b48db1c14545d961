"""A command's course: catch up with the disk, run it, and see what it has changed."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agentkit.errors import RefusedError, ToolError
from agentkit.project.setup import Setup
from agentkit.runs.undo.recording import UndoLog
from agentkit.threads import in_thread
from agentkit.toolbox.shell.baseline import Baseline
from agentkit.toolbox.shell.process import capture
from agentkit.toolbox.shell.proxy import domain_proxy
from agentkit.toolbox.shell.repairs import reopen, restore_links, set_aside
from agentkit.toolbox.shell.sandbox import Sandbox
from agentkit.toolbox.shell.survey import Survey
from agentkit.toolbox.shell.tree import Changes, WatchedTree

_INHERITED_VARIABLES = ("PATH", "VIRTUAL_ENV", "RUSTUP_HOME", "LANG", "LC_ALL", "TZ")


class _CommandResult(NamedTuple):
    """How a command went."""

    status: int | None
    output: str
    violations: list[str]


class CommandRunner:
    """Runs a session's commands, one at a time, in the sandbox unless that is turned off.

    The folders are walked once. After that, a command costs only what has changed in them.
    """

    def __init__(self, setup: Setup, undo: UndoLog | None) -> None:
        self._setup = setup
        self._tree = WatchedTree(setup.files)
        self._sandbox = Sandbox(setup) if setup.settings.sandbox else None
        self._baseline = Baseline(setup.files, undo) if undo and setup.files.writable else None
        self._latest: asyncio.Task[_CommandResult] | None = None
        self._stop = asyncio.Event()

    async def run(self, command: str, seconds: float) -> str:
        """The command's output. Raises `ToolError` if it fails or meets a limit."""
        await self.settle()
        # A task of its own: an interrupt stops the command, but what it changed is still recorded.
        stop = asyncio.Event()
        self._stop = stop
        self._latest = asyncio.create_task(self._run_and_record(command, seconds))
        try:
            status, output, violations = await asyncio.shield(self._latest)
        finally:
            stop.set()
        hints = self._sandbox.explain(output) if status and self._sandbox else []
        text = "\n".join([*violations, output.rstrip(), *hints]).strip()
        if violations:
            raise RefusedError(text)
        if status is None:
            raise ToolError(f"Stopped after {seconds:g} seconds.\n{text}")
        if status:
            raise ToolError(f"Exit code {status}\n{text}")
        return text

    async def settle(self) -> None:
        """Stop any command that still runs, and wait until its changes are recorded."""
        self._stop.set()
        if self._latest and not self._latest.done():
            await asyncio.wait([self._latest])

    async def close(self) -> None:
        await self.settle()
        await in_thread(self._release)

    async def _run_and_record(self, command: str, seconds: float) -> _CommandResult:
        await in_thread(self._prepare)
        if self._stop.is_set():
            return _CommandResult(None, "", [])
        status, output = await self._execute(command, seconds)
        return _CommandResult(status, output, await in_thread(self._record_changes))

    def _prepare(self) -> None:
        """Take in whatever others have changed since the last command."""
        sandbox = self._sandbox
        if sandbox is None:
            self._catch_up(list(self._setup.files.writable))
            return
        sandbox.prepare()
        roots = sandbox.folders_to_survey()
        self._catch_up(roots)
        sandbox.open_interpreters()
        wider = sandbox.folders_to_survey()
        if wider != roots:  # A venv that was found just now has opened more.
            self._catch_up(wider)
        sandbox.lay_out()

    def _catch_up(self, roots: list[Path]) -> None:
        self._tree.watch(roots)
        with self._tree.looking() as changes:
            if self._sandbox:
                self._sandbox.survey.update(changes)
            if self._baseline:
                self._baseline.update(changes)

    async def _execute(self, command: str, seconds: float) -> tuple[int | None, str]:
        workspace = self._setup.workspace
        env = {"HOME": str(workspace.home)}
        for name in _INHERITED_VARIABLES:
            if name in workspace.env:
                env[name] = workspace.env[name]
        async with AsyncExitStack() as stack:
            argv = ["bash", "-c", command]
            if self._sandbox:
                proxy = None
                if domains := self._setup.settings.sandbox_domains:
                    proxy = await stack.enter_async_context(domain_proxy(domains))
                argv = await in_thread(partial(self._sandbox.argv, command, proxy))
            return await capture(argv, workspace.root, env, seconds, self._stop)

    def _record_changes(self) -> list[str]:
        """Record the command's changes, and return a message for each forbidden path it made."""
        violations: list[str] = []
        with self._tree.looking() as changes:
            if self._sandbox:
                violations = self._repair(self._sandbox.survey, changes)
            if self._baseline:
                self._baseline.record(changes)
        return violations

    def _repair(self, survey: Survey, changes: Changes) -> list[str]:
        """Whatever comes to light in a folder that the command had closed joins the changes."""
        files = self._setup.files
        links = [place for place in survey.guarded.values() if place.link_target is not None]
        before = dict(survey.guarded)
        while True:
            survey.update(changes)
            new = [place for path, place in survey.guarded.items() if before.get(path) != place]
            if not reopen([place.path for place in new if place.kind == "unreadable"], files):
                return [*set_aside(new, files), *restore_links(links, files)]
            with self._tree.looking() as more:
                changes |= more

    def _release(self) -> None:
        self._tree.close()
        if self._sandbox:
            self._sandbox.close()
        if self._baseline:
            self._baseline.close()
