"""The notifications that one destination has yet to take, as files in `.agentkit/outbox/KEY/`.

*.json       a notification, named so that the oldest sorts first. It goes once it is delivered
status       when the latest were sent, and why the last attempt failed
posted/      an empty file for each thing that must not be announced again
sender.lock  held by the one process that empties this outbox
hurry        asks that process to send a summary, or to try again, without more delay
"""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from agentkit.errors import UsageError
from agentkit.notify.message import Notification
from agentkit.project.files.storage import make_folder, read_json, write_json
from agentkit.project.files.workspace import Workspace
from agentkit.runs.folder import make_state_dir

FORMAT = 1

_REMEMBERED_SECONDS = 30 * 86400


@dataclass
class Status:
    """How sending has gone. Times are seconds since the epoch."""

    destination: str = ""
    """What to call it. The address itself is never stored."""
    singles: list[float] = field(default_factory=list)
    """When each notification of the last hour was sent by itself."""
    summaries: list[float] = field(default_factory=list)
    error: str | None = None
    """Why the latest attempt failed, if it did."""


class Outbox:
    """One destination's folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.hurry = folder / "hurry"
        self._status_file = folder / "status"
        self._posted = folder / "posted"

    def add(self, notification: Notification, once: str | None = None) -> Path | None:
        """Queue it, and return its file. With `once`, None if that key has been queued before."""
        make_state_dir(self.folder.parent)
        make_folder(self._posted, parents=True)
        if not once:
            return self._write(notification)
        mark = self._posted / hashlib.sha256(once.encode()).hexdigest()[:32]
        with _locked(self._posted):
            if mark.exists():
                return None
            path = self._write(notification)
            mark.touch()  # Last, so that a crash may repeat the notification but never loses it.
        return path

    def _write(self, notification: Notification) -> Path:
        path = self.folder / f"{time.time_ns()}-{notification.id}.json"
        write_json(path, asdict(notification), FORMAT)
        return path

    def take_over(self, other: "Outbox") -> None:
        """Move here what waits in an outbox that could send nothing."""
        for path in other.pending():
            make_folder(self._posted, parents=True)
            with suppress(FileNotFoundError):  # Another process has just moved it.
                path.rename(self.folder / path.name)

    def pending(self) -> list[Path]:
        """The files of the notifications that wait, oldest first."""
        return sorted(self.folder.glob("*.json"))

    def read(self, path: Path) -> Notification:
        """A notification that waits. A damaged one is still sent, as the news that it is lost."""
        try:
            return Notification(**read_json(path, FORMAT))
        except (UsageError, TypeError):
            title = "A notification was damaged"
            return Notification(event="failed", title=title, body="See `agentkit report`.")

    def ask_to_hurry(self) -> None:
        """Have the sender, if it is waiting, get on with what is here."""
        if self.pending():
            self.hurry.unlink(missing_ok=True)  # A new file also changes the folder's time.
            self.hurry.touch()

    def status(self) -> Status:
        with suppress(OSError, UsageError, TypeError):
            return Status(**read_json(self._status_file, FORMAT))
        return Status()

    def save(self, status: Status) -> None:
        write_json(self._status_file, asdict(status), FORMAT, durably=False)

    def try_to_lock(self) -> int | None:
        """Become this outbox's sender, until the descriptor is closed. None if there is one."""
        descriptor = os.open(self.folder / "sender.lock", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return descriptor

    def forget_old_keys(self) -> None:
        for mark in self._posted.iterdir():
            if mark.stat().st_mtime < time.time() - _REMEMBERED_SECONDS:
                mark.unlink()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # Closing is not enough if a tool has forked.
        os.close(descriptor)


def posted_at(path: Path) -> float:
    """When a pending notification was queued."""
    return path.stat().st_mtime


def outbox_of(workspace: Workspace, key: str) -> Outbox:
    return Outbox(workspace.state_dir / "outbox" / key)


def every_outbox(workspace: Workspace) -> list[Outbox]:
    return [Outbox(folder) for folder in sorted(workspace.state_dir.glob("outbox/*/"))]


def prune_outboxes(workspace: Workspace, queued_before: float) -> None:
    """Delete old notifications that nobody is trying to send, as to an address no longer in use."""
    for outbox in every_outbox(workspace):
        lock = outbox.try_to_lock()
        if lock is None:
            continue
        try:
            for path in outbox.pending():
                if posted_at(path) <= queued_before:
                    path.unlink()
        finally:
            os.close(lock)
