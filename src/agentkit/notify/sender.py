"""The process that empties one outbox, and then ends. It outlives the run that started it.

It runs in the outbox's folder, with that outbox's lock. The address comes on standard input, so
that it is in no file and on no command line.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from agentkit.notify import pacing
from agentkit.notify.delivery import deliver, problem_with
from agentkit.notify.outbox import Outbox, posted_at
from agentkit.notify.wording import Wording
from agentkit.project.destinations import Destination
from agentkit.project.files.workspace import Workspace

# The waits between attempts. The last is repeated.
_RETRY_SECONDS = (1, 3, 10, 30, 60, 120, 300)
# After this long with no success a sender ends. The next notification or report starts another.
_GIVE_UP_SECONDS = 3600
_MIN_HURRIED_RETRY_SECONDS = 10
_ATTEMPTS_IN_A_ROW = 2
_POLL_SECONDS = 0.25


def start_sender(
    outbox: Outbox, destination: Destination, wording: Wording, env: Mapping[str, str]
) -> None:
    """Start a process that empties the outbox, unless one is at it."""
    lock = outbox.try_to_lock()
    if lock is None:
        return
    orders = {"destination": asdict(destination), "wording": asdict(wording), "env": dict(env)}
    try:
        process = subprocess.Popen(
            # -P keeps the working folder off the import path.
            [sys.executable, "-P", "-m", __name__, str(lock)],
            cwd=outbox.folder,
            pass_fds=[lock],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    finally:
        os.close(lock)
    assert process.stdin
    threading.Thread(target=process.wait, daemon=True).start()  # A server would gather zombies.
    with process.stdin:
        process.stdin.write(json.dumps(orders, default=str).encode())


class Sender:
    """Delivers an outbox's notifications in order, retrying, and summing up a flood."""

    def __init__(
        self, outbox: Outbox, destination: Destination, wording: Wording, env: Mapping[str, str]
    ) -> None:
        self._outbox = outbox
        self._destination = destination
        self._wording = wording
        self._workspace = Workspace(wording.project, env)
        self._status = outbox.status()
        self._status.destination = destination.name
        self._attempts: Counter[Path] = Counter()

    def empty(self) -> bool:
        """Send until nothing waits. False if the destination kept failing."""
        failures = 0
        give_up_at = time.monotonic() + _GIVE_UP_SECONDS
        while pending := self._outbox.pending():
            covered = self._next_to_send(pending)
            if not covered:
                time.sleep(_POLL_SECONDS)
            elif self._send(covered):
                failures = 0
                give_up_at = time.monotonic() + _GIVE_UP_SECONDS
            elif time.monotonic() > give_up_at or problem_with(self._destination, self._workspace):
                return False
            else:
                self._wait_to_retry(_RETRY_SECONDS[min(failures, len(_RETRY_SECONDS) - 1)])
                failures += 1
        self._outbox.hurry.unlink(missing_ok=True)
        return True

    def _wait_to_retry(self, seconds: float) -> None:
        """A long wait is cut short by any change in the outbox, such as a new notification."""
        unchanged = self._outbox.folder.stat().st_mtime_ns
        began = time.monotonic()
        time.sleep(min(seconds, _MIN_HURRIED_RETRY_SECONDS))
        while time.monotonic() - began < seconds:
            if self._outbox.folder.stat().st_mtime_ns != unchanged:
                return
            time.sleep(1)

    def _next_to_send(self, pending: list[Path]) -> list[Path]:
        """The oldest, or all of them for a summary, or none while a flood goes on."""
        backlog = pacing.Backlog(
            count=len(pending),
            oldest=posted_at(pending[0]),
            newest=posted_at(pending[-1]),
            is_hurried=self._outbox.hurry.exists(),
        )
        # One that the destination keeps rejecting must not block those behind it.
        in_turn = sorted(pending, key=lambda path: self._attempts[path] // _ATTEMPTS_IN_A_ROW)
        return in_turn[: pacing.how_many_to_send(self._status, backlog, time.time())]

    def _send(self, covered: list[Path]) -> bool:
        """Send one notification for these files, and record how that went."""
        status = self._status
        held = [self._outbox.read(path) for path in covered]
        notification = held[0] if len(held) == 1 else self._wording.summary(held)
        status.error = deliver(notification, self._destination, self._workspace)
        if status.error is None:
            for path in covered:
                path.unlink()
            pacing.record_sent(status, len(covered), time.time())
        else:
            self._attempts.update(covered)
        self._outbox.save(status)
        return status.error is None


def main() -> None:
    orders = json.load(sys.stdin)
    wording = Wording(**orders["wording"] | {"project": Path(orders["wording"]["project"])})
    outbox = Outbox(Path.cwd())
    lock: int | None = int(sys.argv[1])
    while lock is not None:
        sender = Sender(outbox, Destination(**orders["destination"]), wording, orders["env"])
        if not sender.empty():
            return
        with suppress(OSError):
            outbox.forget_old_keys()
        os.close(lock)
        # Whoever queued one a moment ago saw the lock held, and started no other sender.
        lock = outbox.try_to_lock() if outbox.pending() else None


if __name__ == "__main__":
    main()
