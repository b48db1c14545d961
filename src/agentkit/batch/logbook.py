"""A batch's file in `.agentkit/batches/`: which line has which run, and how each ended."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout

from agentkit.errors import UsageError
from agentkit.events import Result, from_dict, to_dict
from agentkit.i18n import _
from agentkit.project.storage import write_atomically
from agentkit.project.workspace import Workspace
from agentkit.runs.folder import make_state_dir
from agentkit.runs.lines import append_lines, read_lines

FORMAT = 1


class Logbook:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.runs: dict[int, str] = {}
        self.results: dict[int, Result] = {}
        """For the lines whose latest try came to an end."""
        for entry in read_lines(path):
            match entry:
                case {"format": int(version)} if version > FORMAT:
                    raise UsageError(f"{path} is from a newer agentkit. Upgrade agentkit-host.")
                case {"line": int(line), "run": str(run)}:
                    self.runs[line] = run
                    self.results.pop(line, None)
                case {"line": int(line), "result": dict(fields)}:
                    self.results[line] = cast("Result", from_dict(fields))

    def began(self, line: int, run: str) -> None:
        append_lines(self._path, [{"line": line, "run": run}])

    def ended(self, line: int, result: Result) -> None:
        append_lines(self._path, [{"line": line, "result": to_dict(result)}])


@contextmanager
def open_logbook(workspace: Workspace, identity: object, *, carry_on: bool) -> Iterator[Logbook]:
    """`identity` is whatever makes two batches the same one, as JSON data."""
    name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
    path = batches_dir(workspace) / f"{name}.jsonl"
    if carry_on and not path.exists():
        raise UsageError(_("No batch here had this agent, prompt and input. Drop --continue."))
    make_state_dir(path.parent)
    with _held(path):
        if not carry_on:
            write_atomically(path, json.dumps({"format": FORMAT}) + "\n")
        yield Logbook(path)


def batches_dir(workspace: Workspace) -> Path:
    return workspace.state_dir / "batches"


def prune_logbooks(workspace: Workspace, unused_since: float) -> None:
    for path in batches_dir(workspace).glob("*.jsonl"):
        if path.stat().st_mtime <= unused_since:
            try:
                with _held(path):
                    path.unlink()
                    path.with_suffix(".lock").unlink()
            except UsageError:
                continue


@contextmanager
def _held(path: Path) -> Iterator[None]:
    try:
        lock = FileLock(path.with_suffix(".lock"), mode=0o600).acquire(timeout=0)
    except Timeout:
        raise UsageError(_("This very batch is under way in another process.")) from None
    with lock:
        yield
