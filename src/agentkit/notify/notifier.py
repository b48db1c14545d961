"""Deciding what is worth a notification, and getting it on its way."""

import time
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Self

from agentkit.errors import AgentkitError, UsageError
from agentkit.events import Result
from agentkit.notify import pacing
from agentkit.notify.delivery import deliver
from agentkit.notify.message import Notification
from agentkit.notify.outbox import Outbox, outbox_of
from agentkit.notify.sender import start_sender
from agentkit.notify.wording import Wording
from agentkit.project.config.layers import file_layers
from agentkit.project.destinations import Destination, NotifyPlan, plan_without_setup
from agentkit.project.files.workspace import Workspace

_PATIENCE_SECONDS = 4
_POLL_SECONDS = 0.05


class Notifier:
    """Sends to every destination of one `[notify]` table."""

    def __init__(self, workspace: Workspace, plan: NotifyPlan) -> None:
        self._workspace = workspace
        self._plan = plan
        self.destinations = plan.destinations
        self.wording = Wording(workspace.root, plan.language, plan.link)
        self._posted: list[tuple[Outbox, Path]] = []

    @classmethod
    def of_project(cls, workspace: Workspace, agent: str | None = None) -> Self:
        """For when there is no run. Raises `UsageError` if `[notify]` is wrong or not trusted."""
        return cls(workspace, plan_without_setup(workspace, agent))

    def announce(self, result: Result, task: str = "", *, once: str | None = None) -> None:
        """Queue the news of how a turn ended, if it is wanted. The result must be scrubbed.

        A question is announced once, however often its run parks on it, and so is a day's budget.
        """
        if result.status not in self._plan.on or not self.destinations:
            return
        if result.status == "parked" and result.question:
            once = f"question {result.run} {result.question.id}"
        elif result.status == "limit" and result.retryable:
            once = f"budget {date.today()} {result.error}"
        notification = self.wording.ending(result, task)
        for destination in self.destinations:
            self.post(notification, destination, once)

    def post(
        self, notification: Notification, destination: Destination, once: str | None = None
    ) -> None:
        """Queue a notification. Raises `OSError` or `UsageError` if it cannot be written."""
        outbox = outbox_of(self._workspace, destination.key)
        if path := outbox.add(notification, once):
            self._posted.append((outbox, path))
        self._start_sender(outbox, destination)

    def send_now(self, notification: Notification) -> list[tuple[Destination, str | None]]:
        """Make one attempt at each destination, here and now. Gives each with its error, if any."""
        return [(one, deliver(notification, one, self._workspace)) for one in self.destinations]

    def retry(self) -> None:
        """Try again with whatever earlier senders gave up on, or were killed before sending."""
        for destination in self.destinations:
            outbox = outbox_of(self._workspace, destination.key)
            with suppress(OSError):
                outbox.ask_to_hurry()
                self._start_sender(outbox, destination)

    def wait(self) -> None:
        """Give what was posted a few seconds to leave, in case the sender dies with this process.

        That happens in a container. There is no wait for a destination that is failing or flooded.
        """
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for outbox, path in self._posted:
            while path.exists() and _is_flowing(outbox) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
        self._posted.clear()

    def finish_flood(self) -> None:
        """Have any summary sent now, since no more is coming, and wait a few seconds for it."""
        outboxes = [outbox_of(self._workspace, one.key) for one in self.destinations]
        waiting = [outbox for outbox in outboxes if outbox.pending()]
        for outbox in waiting:
            outbox.ask_to_hurry()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for outbox in waiting:
            while outbox.pending() and not outbox.status().error and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)

    def _start_sender(self, outbox: Outbox, destination: Destination) -> None:
        if destination.key_while_unset:
            outbox.take_over(outbox_of(self._workspace, destination.key_while_unset))
        if outbox.pending():
            start_sender(outbox, destination, self.wording, self._workspace.env)


def announce_failed_start(workspace: Workspace, result: Result) -> None:
    """Announce a run that could not begin, if enough of the config can be read for that."""
    with suppress(AgentkitError, OSError):
        notifier = Notifier.of_project(workspace, result.agent)
        notifier.announce(result)
        notifier.wait()


def retry_everything(workspace: Workspace) -> None:
    """Try again at the project's destinations, and at those of each agent that has its own."""
    with suppress(UsageError):
        agents = {layer.agent for layer in file_layers(workspace)}
        for agent in {None, *agents}:
            with suppress(UsageError):
                Notifier.of_project(workspace, agent).retry()


def _is_flowing(outbox: Outbox) -> bool:
    status = outbox.status()
    return status.error is None and pacing.singles_allowed(status, time.time()) > 0
