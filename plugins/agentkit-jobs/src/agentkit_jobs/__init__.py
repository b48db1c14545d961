"""Queued and scheduled runs for agentkit."""

from pathlib import Path
from typing import TYPE_CHECKING

from agentkit import Command, hookimpl

if TYPE_CHECKING:
    from agentkit.inbox import RunSource


@hookimpl
def agentkit_commands() -> list[Command]:
    return [Command("jobs", "Queue and schedule runs, and work them off.", "agentkit_jobs.cli:app")]


@hookimpl
def agentkit_extensions() -> dict[str, str]:
    return {"schedules": "agentkit_jobs.extension:Schedules"}


@hookimpl
def agentkit_run_sources(project: Path) -> "list[RunSource]":
    from agentkit_jobs.source import JobSource

    return [JobSource(project)]
