"""Which version of each watched file has had its job, as every worker must agree."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from agentkit_jobs import jobs, tables
from agentkit_jobs.database import Database
from agentkit_jobs.location import checkout_name
from agentkit_jobs.triggers import store
from agentkit_jobs.triggers.versions import digest_of, stamps_at


@dataclass(frozen=True)
class Version:
    """A file as one checkout saw it."""

    stamp: str
    digest: str
    checkout: str

    def is_news(self, seen: "list[Version]") -> bool:
        """Whether it needs a job, given what each checkout last saw at its path, oldest first.

        Another checkout's copy has a time of its own, so there the content must decide.
        """
        own = next((one for one in seen if one.checkout == self.checkout), None)
        if own is None:
            return all(one.digest != self.digest for one in seen)
        latest = seen[-1]
        is_same_as_latest = self.digest == latest.digest and self.stamp == latest.stamp
        if self == own or is_same_as_latest:
            return False
        has_caught_up = self.digest == latest.digest and self.digest != own.digest
        return not has_caught_up


def add(database: Database, project: Path, trigger: store.Trigger) -> int:
    """Store a trigger. The files that are there already start no job: returns how many."""
    assert trigger.watch
    existing = {}
    for path, stamp in stamps_at(project, trigger.watch).items():
        with suppress(OSError):  # It counts as arriving once it can be read.
            existing[path] = version_of(project, path, stamp)
    with database.begin() as connection:
        store.insert(connection, trigger)
        now = database.now(connection)
        for path, version in existing.items():
            _remember(connection, trigger.name, path, version, now)
    return len(existing)


def version_of(project: Path, path: str, stamp: str) -> Version:
    return Version(stamp, digest_of(project / path), checkout_name(project))


def seen_stamps(database: Database, name: str, checkout: str) -> dict[str, str]:
    """The stamp that each of a trigger's files had when that checkout last dealt with it."""
    columns = tables.seen_files.c
    query = sa.select(columns.path, columns.stamp)
    query = query.where(columns.trigger == name, columns.checkout == checkout)
    with database.begin() as connection:
        return {os.fsdecode(path): stamp for path, stamp in connection.execute(query)}


def start_job_if_new(database: Database, name: str, path: str, version: Version) -> jobs.Job | None:
    """Start a job for a file that has settled, unless some worker has for this version."""
    with database.begin() as connection:
        trigger = store.locked(connection, name)
        if trigger is None:
            return None
        is_news = version.is_news(_seen(connection, name, path))
        _remember(connection, name, path, version, database.now(connection))
        if not is_news:
            return None
        file = {"path": path, "digest": version.digest, "checkout": version.checkout}
        return store.start_job(database, connection, trigger, {"file": path}, file=file)


def _seen(connection: sa.Connection, name: str, path: str) -> list[Version]:
    columns = tables.seen_files.c
    query = sa.select(columns.stamp, columns.digest, columns.checkout).order_by(columns.seen)
    query = query.where(columns.trigger == name, columns.path == os.fsencode(path))
    return [Version(*row) for row in connection.execute(query)]


def _remember(
    connection: sa.Connection, name: str, path: str, version: Version, now: float
) -> None:
    changes = {"stamp": version.stamp, "digest": version.digest, "seen": now}
    row = {"trigger": name, "path": os.fsencode(path), "checkout": version.checkout, **changes}
    tables.upsert(connection, tables.seen_files, row, **changes)
