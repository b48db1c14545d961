"""Watching the triggers' files.

It looks, and does not listen for the system's events. A look is needed anyway, for what arrived
while no worker ran, and it also sees what another machine writes to a shared disk.
"""

import time
from dataclasses import dataclass

from agentkit import UsageError
from agentkit.extending import inert
from agentkit_jobs.context import WorkerContext
from agentkit_jobs.task import is_misencoded
from agentkit_jobs.triggers import files, store
from agentkit_jobs.triggers.versions import stamps_at

# A glob that takes long is looked at less often, so that it takes at most a twentieth of the time.
_REST_PER_SECOND_SPENT = 20


@dataclass
class _Sighting:
    """A file's stamp, and since when it has had it."""

    stamp: str
    since: float
    is_handled: bool = False


class FileWatcher:
    """One worker's view of the files of every trigger."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._watches: dict[tuple[str, str], _Watch] = {}

    def look(self) -> None:
        """Start a job for each file that is new or changed, and has settled."""
        watches = {}
        for trigger in store.every(self._context.database):
            if trigger.watch:
                key = (trigger.name, trigger.watch)
                watches[key] = self._watches.get(key) or _Watch(self._context, trigger.watch)
                watches[key].look(trigger)
        self._watches = watches


class _Watch:
    """The files of one trigger."""

    def __init__(self, context: WorkerContext, pattern: str) -> None:
        self._context = context
        self._pattern = pattern
        self._sightings: dict[str, _Sighting] = {}
        self._looked_at = 0.0
        self._next_look = 0.0

    def look(self, trigger: store.Trigger) -> None:
        """Whatever keeps a file from its job shows in `trigger list`, and is tried again."""
        if time.monotonic() < self._next_look:
            return
        try:
            self._update_sightings()
            problem = self._start_jobs(trigger)
        except (UsageError, OSError, store.TooManyJobsError) as error:
            problem = inert(str(error))
        if problem != trigger.problem:
            store.set_problem(self._context.database, trigger.name, problem)
            if problem:
                self._context.log.warning("The trigger %s is held up. %s", trigger.name, problem)

    def _update_sightings(self) -> None:
        began = time.monotonic()
        try:
            stamps = stamps_at(self._context.project, self._pattern)
        finally:
            now = time.monotonic()
            self._next_look = now + (now - began) * _REST_PER_SECOND_SPENT
        sightings = {}
        for path, stamp in stamps.items():
            earlier = self._sightings.get(path)
            if earlier and earlier.stamp == stamp:
                sightings[path] = earlier
            else:
                sightings[path] = _Sighting(stamp, now)
        self._sightings = sightings
        self._looked_at = now

    def _start_jobs(self, trigger: store.Trigger) -> str | None:
        """Returns why a file could not be read, if one could not. It holds up no other."""
        settled = {}
        for path, sighting in sorted(self._sightings.items()):
            if not sighting.is_handled and self._looked_at - sighting.since >= trigger.settle:
                settled[path] = sighting
        if not settled:
            return None
        problem = None
        seen = files.seen_stamps(self._context.database, trigger.name, self._context.lease.checkout)
        for path, sighting in settled.items():
            if is_misencoded(path):
                problem = inert(
                    f"The name {path} is not UTF-8, so no model can read it. Rename it."
                )
                continue
            try:
                if seen.get(path) != sighting.stamp:
                    self._start_job(trigger.name, path, sighting.stamp)
                sighting.is_handled = True
            except OSError as error:
                problem = inert(f"Cannot read {path}: {error.strerror}.")
        return problem

    def _start_job(self, name: str, path: str, stamp: str) -> None:
        version = files.version_of(self._context.project, path, stamp)
        if job := files.start_job_if_new(self._context.database, name, path, version):
            self._context.log.info("%s queued by the trigger %s", job.id, name)
