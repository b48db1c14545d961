"""A batch's file in `.agentkit/batches/`: which line has which run, and how each ended."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout

from agentkit.errors import UsageError
from agentkit.events import Result, from_dict, to_dict
from agentkit.i18n import _
from agentkit.project.files.storage import sync, write_atomically
from agentkit.project.files.workspace import Workspace
from agentkit.runs.folder import make_state_dir, runs_dir
from agentkit.runs.lines import append_lines, read_lines

FORMAT = 1


class BatchLog:
    """A batch's state, replayed from its file. Each change is appended to the file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.is_cut_off = False
        """Whether the batch stopped with lines yet to try."""
        self.budget: float | None = None
        self.runs: dict[int, str] = {}
        """Each line's run id."""
        self.results: dict[int, Result] = {}
        """For the lines whose latest try came to an end."""
        for entry in read_lines(path):
            self._apply(entry)

    def set_budget(self, budget: float) -> None:
        self._append({"budget": budget})

    def began(self, line: int, run: str) -> None:
        self._append({"line": line, "run": run})
        sync(self._path)  # Or after a power cut the line would get a second run.

    def ended(self, line: int, result: Result) -> None:
        self._append({"line": line, "result": to_dict(result)})

    def reached_the_end(self) -> None:
        self._append({"end": True})

    def _append(self, entry: dict[str, Any]) -> None:
        append_lines(self._path, [entry])
        self._apply(entry)

    def _apply(self, entry: dict[str, Any]) -> None:
        match entry:
            case {"format": int(version)} if version > FORMAT:
                raise UsageError(
                    f"{self._path} is from a newer agentkit. See docs/install.md to upgrade."
                )
            case {"end": True}:
                self.is_cut_off = False
            case {"budget": int(budget) | float(budget)}:
                self.budget = budget
            case {"line": int(line), "run": str(run)}:
                self.runs[line] = run
                self.is_cut_off = True
                self.results.pop(line, None)
            case {"line": int(line), "result": dict(fields)}:
                self.results[line] = cast("Result", from_dict(fields))


@contextmanager
def open_batch_log(
    workspace: Workspace, identity: object, *, carry_on: bool | None
) -> Iterator[BatchLog]:
    """Lock a batch's log and open it, emptied unless the batch is to carry on.

    `identity` is whatever makes two batches the same one, as JSON data. `carry_on` is True for
    --continue, False for --restart, and None if the person said neither.
    """
    name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
    path = batches_dir(workspace) / f"{name}.jsonl"
    if carry_on and not path.exists():
        raise UsageError(_("No batch here had this agent, prompt and input. Drop --continue."))
    make_state_dir(path.parent)
    with _locked(path):
        if carry_on is None and BatchLog(path).is_cut_off:
            raise UsageError(_("This batch was cut off earlier. Add --continue, or --restart."))
        if not carry_on:
            write_atomically(path, json.dumps({"format": FORMAT}) + "\n")
        yield BatchLog(path)


def batches_dir(workspace: Workspace) -> Path:
    return workspace.state_dir / "batches"


def prune_batch_logs(workspace: Workspace, unused_since: float) -> None:
    """Delete the logs that are old, and whose runs have all been deleted."""
    for path in batches_dir(workspace).glob("*.jsonl"):
        # Another process may be using it, or pruning it too.
        with suppress(UsageError, FileNotFoundError), _locked(path):
            run_ids = BatchLog(path).runs.values()
            has_runs = any((runs_dir(workspace) / run_id).exists() for run_id in run_ids)
            if not path.exists() or (path.stat().st_mtime <= unused_since and not has_runs):
                path.unlink(missing_ok=True)
                path.with_suffix(".lock").unlink(missing_ok=True)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    try:
        lock = FileLock(path.with_suffix(".lock"), mode=0o600).acquire(timeout=0)
    except Timeout:
        raise UsageError(_("This very batch is under way in another process.")) from None
    with lock:
        yield
