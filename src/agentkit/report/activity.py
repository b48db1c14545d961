"""What one run did, as far as a report tells of it."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agentkit.errors import UsageError
from agentkit.gates.paths import WRITES
from agentkit.project.files.workspace import Workspace
from agentkit.runs import Run
from agentkit.runs.folder import run_ids, runs_dir
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.lines import read_lines
from agentkit.runs.reading import read_run, with_expiry
from agentkit.runs.record import FORMAT

# A transcript that has none of these need not be parsed.
_MARKS = (b'"verdict": "deny"', *(f'"tool": "{tool}"'.encode() for tool in WRITES))
# With any other status a run may have a question or a live process, which need a closer look.
_FINAL_STATUSES = ("done", "failed", "provider_error", "limit", "refused")


@dataclass
class Activity:
    """A run's state, with the calls that were refused and the files changed in the period."""

    run: str
    agent: str
    title: str
    status: str
    error: str | None
    created: datetime
    updated: datetime
    cost_usd: float
    is_fork: bool = False
    denials: list[dict[str, Any]] = field(default_factory=list)
    changed_files: list[str] = field(default_factory=list)


def activity_of(run: Run, workspace: Workspace, since: datetime) -> Activity:
    """The activity of a run that a run source keeps."""
    run = with_expiry(run)
    activity = Activity(
        run=run.id,
        agent=run.agent,
        title=run.title,
        status=run.status,
        error=run.error,
        created=run.created,
        updated=run.updated,
        cost_usd=run.usage.cost_usd,
    )
    _add_calls(activity, run.transcript(), workspace, since)
    return activity


def local_activity(
    workspace: Workspace, since: datetime, on_damage: Callable[[str], None]
) -> Iterator[Activity]:
    """The activity of each run in the project's folders that has changed since that moment.

    There may be tens of thousands, so this reads the files itself, and as little as it can.
    """
    root = runs_dir(workspace)
    for id in run_ids(workspace):
        folder = f"{root}/{id}"
        try:
            activity = _from_folder(folder, since)
            if activity and _has_calls_to_report(f"{folder}/{TRANSCRIPT}"):
                _add_calls(activity, read_lines(Path(folder, TRANSCRIPT)), workspace, since)
        except FileNotFoundError:  # It has just been pruned.
            continue
        except (OSError, UsageError, ValueError, KeyError, TypeError):
            on_damage(f"The run {id} is damaged, or from a newer agentkit, and is left out.")
            continue
        if activity:
            yield activity


def _from_folder(folder: str, since: datetime) -> Activity | None:
    record = json.loads(_read(f"{folder}/run.json"))
    activity = Activity(
        run=folder.rpartition("/")[2],
        agent=record["agent"],
        title=record["title"],
        status=record["status"],
        error=record["error"],
        created=datetime.fromisoformat(record["created"]),
        updated=datetime.fromisoformat(record["updated"]),
        cost_usd=record["usage"]["cost_usd"],
        is_fork=bool(record.get("forked_from")),
    )
    is_recent = activity.updated >= since
    if activity.status not in _FINAL_STATUSES or record["format"] != FORMAT:
        run = read_run(Path(folder))
        has_expired_since = run.status == "refused" and _expiry(Path(folder)) >= since
        is_recent = is_recent or run.status == "running" or has_expired_since
        activity.status = run.status
        activity.error = run.error
    return activity if is_recent else None


def _expiry(folder: Path) -> datetime:
    """When a run's question expired. Nothing is written at that moment."""
    return datetime.fromisoformat(json.loads(_read(f"{folder}/question.json"))["expires"])


def _has_calls_to_report(transcript: str) -> bool:
    if not os.access(transcript, os.F_OK):
        return False
    content = _read(transcript)
    return any(mark in content for mark in _MARKS)


def _add_calls(
    activity: Activity, entries: Iterable[dict[str, Any]], workspace: Workspace, since: datetime
) -> None:
    """A fork's transcript begins with its original's, which does not count twice."""
    start = max(since, activity.created) if activity.is_fork else since
    first_time = start.astimezone(UTC).isoformat(timespec="milliseconds")
    writes: dict[str, str] = {}
    changed = []
    for entry in entries:
        if entry["time"] < first_time:
            continue
        if entry.get("verdict") == "deny":
            denial = {"tool": entry["tool"], "reason": entry.get("reason", "")}
            activity.denials.append({**denial, "time": entry["time"]})
        elif entry.get("verdict") == "allow" and entry["tool"] in WRITES:
            writes[entry["id"]] = str(entry["arguments"].get(WRITES[entry["tool"]]))
        elif entry["type"] == "result" and entry["status"] == "ok" and entry["id"] in writes:
            changed.append(writes[entry["id"]].removeprefix(f"{workspace.root}/"))
    activity.changed_files = list(dict.fromkeys(changed))


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs as much as the read)
        return file.read()
