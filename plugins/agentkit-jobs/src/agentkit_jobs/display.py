"""Jobs and schedules, as text for a terminal."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from agentkit.extending import inert

T = TypeVar("T")
Fields = dict[str, Any]


def emit(output: str, data: T, as_text: Callable[[T], str]) -> None:
    print(json.dumps(data) if output == "json" else inert(as_text(data)))


def job_table(jobs: list[Fields]) -> str:
    rows = [[j["id"], j["status"], j["agent"], j["created"], _brief(j["prompt"])] for j in jobs]
    return _table(["JOB", "STATUS", "AGENT", "CREATED", "PROMPT"], rows) if rows else "No jobs."


def job_page(job: Fields) -> str:
    keys = ("id", "status", "agent", "prompt", "settings", "schedule", "created", "not_before")
    keys_of_run = ("run", "worker", "retries", "takeovers", "cost_usd", "error")
    lines = [f"{key:<11}{job[key]}" for key in (*keys, *keys_of_run) if job[key]]
    if job["text"]:
        lines += ["", job["text"]]
    if question := job["question"]:
        lines += ["", question["title"], question["detail"]]
        lines += [f"  {n}. {option}" for n, option in enumerate(question["options"], 1)]
        lines += ["", f"agentkit answer {job['id']} --question {question['id']} ANSWER"]
    return "\n".join(lines)


def schedule_table(schedules: list[Fields]) -> str:
    rows = [
        [
            s["name"],
            s["agent"],
            f"{s['cron']} ({s['timezone']})",
            s["next"][0] if s["next"] else "paused",
            f"Skipped: {s['skipped']}" if s["skipped"] else s["last_job"] or "",
        ]
        for s in schedules
    ]
    return _table(["NAME", "AGENT", "CRON", "NEXT", "LAST"], rows) if rows else "No schedules."


def next_times(schedule: Fields) -> str:
    return "\n  ".join([f"{schedule['name']} runs next at:", *schedule["next"]])


def _brief(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= 40 else f"{words[:39]}…"


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in [head, *rows])
