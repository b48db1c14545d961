"""The `schedules` extension, with which an agent manages its own."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import Field

from agentkit import AgentkitError, ToolError, tool
from agentkit.extending import Extension
from agentkit.runs import find_run
from agentkit_jobs import schedules
from agentkit_jobs.database import Database
from agentkit_jobs.task import Task, check_task

MAX_SCHEDULES = 20


class Schedules(Extension):
    """Gives an agent a tool to manage the schedules that it has made, and no others."""

    @tool(effect="external", label="Schedules: {action}")
    def manage_schedules(
        self,
        action: Literal["list", "add", "pause", "resume", "remove"],
        name: Annotated[str, Field(description="For all but list")] = "",
        prompt: Annotated[str, Field(description="For add: the whole task")] = "",
        cron: Annotated[str, Field(description="For add: five fields")] = "",
        timezone: Annotated[str, Field(description="An IANA name")] = "UTC",
        continues: Annotated[bool, Field(description="Whether its slots share one run")] = False,
        daily_budget_usd: float = 1.0,
    ) -> list[dict[str, Any]]:
        """Manage the schedules on which you run unattended, and get them with their next times.

        A scheduled run does not see this conversation.
        """
        owner = self.agent.name
        try:
            with Database.open(self.settings.project) as database:
                if action == "add":
                    _check_room(database, owner)
                    schedule = schedules.Schedule(
                        name=name,
                        cron=cron,
                        timezone=timezone,
                        continues=continues,
                        daily_budget_usd=daily_budget_usd,
                        owner=owner,
                        **asdict(self._task(prompt)),
                    )
                    schedules.add(database, schedule)
                elif action == "remove":
                    schedules.remove(database, name, owner)
                elif action in ("pause", "resume"):
                    schedules.set_paused(database, name, paused=action == "pause", owner=owner)
                return [_for_model(schedule) for schedule in schedules.every(database, owner)]
        except AgentkitError as error:
            raise ToolError(str(error)) from None

    def _task(self, prompt: str) -> Task:
        """A task for this agent with this run's options, so that a schedule escapes no limit."""
        project = self.settings.project
        run = find_run(self.run.id, project)
        agent = str(project / run.agent_file) if run.agent_file else self.agent.name
        options = dict(run.options)
        if options.get("on_ask") == "wait":  # A job cannot wait for an answer.
            del options["on_ask"]
        return check_task(project, agent, prompt, options)


def _check_room(database: Database, owner: str) -> None:
    """Raise `ToolError` if the agent has as many schedules as it may."""
    if len(schedules.every(database, owner)) >= MAX_SCHEDULES:
        raise ToolError(f"You have {MAX_SCHEDULES} schedules. Remove one first.")


def _for_model(schedule: schedules.Schedule) -> dict[str, Any]:
    """The schedule as the model sees it."""
    fields = schedules.describe(schedule)
    del fields["settings"]
    del fields["owner"]
    return fields
