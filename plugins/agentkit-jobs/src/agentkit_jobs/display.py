"""Jobs, schedules and triggers, as text for a terminal."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from agentkit.extending import inert

T = TypeVar("T")
Fields = dict[str, Any]
"""A job, a schedule or a trigger, as its module's `describe` gives it."""

_JOB_KEYS = ("id", "status", "agent", "prompt", "settings", "schedule", "trigger", "file")
_TIME_KEYS = ("created", "updated", "not_before")
_RUN_KEYS = ("run", "worker", "retries", "takeovers", "cost_usd", "error")
_PROMPT_WIDTH = 40


def emit(output: str, data: T, as_text: Callable[[T], str]) -> None:
    """Print the data in the format that `--output` names."""
    if output == "json":
        print(json.dumps(data))
    else:
        print(inert(as_text(data)))


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(inert(warning), file=sys.stderr)


def job_table(jobs: list[Fields]) -> str:
    if not jobs:
        return "No jobs."
    rows = [_job_row(job) for job in jobs]
    return _table(["JOB", "STATUS", "AGENT", "CREATED", "PROMPT"], rows)


def job_page(job: Fields) -> str:
    """One job in full: the fields that have a value, then its result, then its question."""
    lines = []
    for key in (*_JOB_KEYS, *_TIME_KEYS, *_RUN_KEYS):
        if job[key]:
            lines.append(f"{key:<11}{job[key]}")
    if job["text"]:
        lines += ["", job["text"]]
    if question := job["question"]:
        lines += ["", question["title"], question["detail"]]
        for number, option in enumerate(question["options"], 1):
            lines.append(f"  {number}. {option}")
        lines += ["", f"agentkit answer {job['id']} --question {question['id']} ANSWER"]
    return "\n".join(lines)


def schedule_table(schedules: list[Fields]) -> str:
    if not schedules:
        return "No schedules."
    rows = [_schedule_row(schedule) for schedule in schedules]
    return _table(["NAME", "AGENT", "CRON", "NEXT", "LAST"], rows)


def next_times(schedule: Fields) -> str:
    return "\n  ".join([f"{schedule['name']} runs next at:", *schedule["next"]])


def trigger_table(triggers: list[Fields]) -> str:
    if not triggers:
        return "No triggers."
    rows = []
    for trigger in triggers:
        source = trigger["watch"] or f"POST {trigger['path']}"
        last = trigger["problem"] or trigger["last_job"] or ""
        rows.append([trigger["name"], trigger["agent"], source, last])
    return _table(["NAME", "AGENT", "ON", "LAST"], rows)


def new_trigger(trigger: Fields) -> str:
    """What to do next with a trigger that has just been added."""
    if trigger["watch"]:
        return (
            f"While a worker runs, each file that arrives or changes at {trigger['watch']} "
            f"starts a job.\nAlready there, and left alone: {trigger['existing_files']}."
        )
    lines = [
        f"Path:   {trigger['path']}, on a worker that has --listen PORT",
        f"Secret: {trigger['secret'] or 'the value of ' + trigger['secret_env']}",
    ]
    if trigger["secret"]:
        lines.append("The secret is not shown again. It can start this job, and nothing else.")
    return "\n".join(lines)


def _job_row(job: Fields) -> list[str]:
    task = f"{job['file']}: {job['prompt']}" if job["file"] else job["prompt"]
    return [job["id"], job["status"], job["agent"], job["created"], _shorten(task)]


def _schedule_row(schedule: Fields) -> list[str]:
    cron = f"{schedule['cron']} ({schedule['timezone']})"
    next_time = schedule["next"][0] if schedule["next"] else "paused"
    last = schedule["last_job"] or ""
    if schedule["skipped"]:
        last = f"Skipped: {schedule['skipped']}"
    return [schedule["name"], schedule["agent"], cron, next_time, last]


def _shorten(prompt: str) -> str:
    """The prompt on one line, cut to fit its column."""
    line = " ".join(prompt.split())
    if len(line) <= _PROMPT_WIDTH:
        return line
    return f"{line[: _PROMPT_WIDTH - 1]}…"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The rows under the header, in left-aligned columns."""
    columns = zip(header, *rows, strict=True)
    widths = [max(map(len, column)) for column in columns]
    lines = []
    for row in [header, *rows]:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
