"""Queued and scheduled runs for agentkit."""

from agentkit import Command, hookimpl


@hookimpl
def agentkit_commands() -> list[Command]:
    return [Command("jobs", "Queue and schedule runs, and work them off.", "agentkit_jobs.cli:app")]


@hookimpl
def agentkit_extensions() -> dict[str, str]:
    return {"schedules": "agentkit_jobs.extension:Schedules"}
