"""How many attempts one worker has room for. A DBOS queue has one limit for all its workers."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

_POLL_SECONDS = 0.1
_START_SECONDS = 30


@dataclass
class _Slot:
    """The place of one attempt."""

    is_alone: bool
    has_started: bool = False


class Slots:
    """A slot is reserved when an attempt leaves the queue, and freed when its workflow ends.

    `may_work` says whether the worker is fit to take any attempt at all.
    """

    def __init__(self, count: int, may_work: Callable[[], bool]) -> None:
        self._count = count
        self._may_work = may_work
        self._slots: dict[str, _Slot] = {}
        self._changed = threading.Condition()

    def reserve(self, attempt: str, *, is_alone: bool) -> None:
        """Wait for room, and keep it. An attempt that must run alone waits for all the room."""
        with self._changed:
            while not self._has_room() or (is_alone and self._slots):
                self._changed.wait(_POLL_SECONDS)
            self._slots.setdefault(attempt, _Slot(is_alone))

    def start(self, attempt: str) -> bool:
        """Use the attempt's reservation. False if it has none here, or has used it."""
        with self._changed:
            slot = self._slots.get(attempt)
            if slot is None or slot.has_started:
                return False
            slot.has_started = True
            self._changed.notify_all()
            return True

    def wait_for_start(self, attempt: str) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_only_reserved(attempt), _START_SECONDS)

    def free_unless_started(self, attempt: str) -> None:
        with self._changed:
            if self._is_only_reserved(attempt):
                self.free(attempt)

    def free(self, attempt: str) -> None:
        with self._changed:
            del self._slots[attempt]
            self._changed.notify_all()

    def wait_for_room(self) -> None:
        with self._changed:
            while not self._has_room():
                self._changed.wait(_POLL_SECONDS)

    def wait_until_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._slots)

    def _has_room(self) -> bool:
        is_taken_whole = any(slot.is_alone for slot in self._slots.values())
        return len(self._slots) < self._count and not is_taken_whole and self._may_work()

    def _is_only_reserved(self, attempt: str) -> bool:
        return attempt in self._slots and not self._slots[attempt].has_started
