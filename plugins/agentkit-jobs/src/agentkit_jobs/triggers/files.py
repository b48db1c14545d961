"""Which version of each watched file has had its job, as every worker must agree."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass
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

    def is_newer_than(self, seen: "Version | None") -> bool:
        """Another checkout's copy has a time of its own, so there only the content counts."""
        if seen is None or self.digest != seen.digest:
            return True
        return self.checkout == seen.checkout and self.stamp != seen.stamp


def add(database: Database, project: Path, trigger: store.Trigger) -> int:
    """Store a trigger. The files that are there already start no job: returns how many."""
    assert trigger.watch
    existing = {}
    for path, stamp in stamps_at(project, trigger.watch).items():
        with suppress(OSError):  # It counts as arriving once it can be read.
            existing[path] = version_of(project, path, stamp)
    with database.begin() as connection:
        store.insert(connection, trigger)
        for path, version in existing.items():
            _remember(connection, trigger.name, path, version)
    return len(existing)


def version_of(project: Path, path: str, stamp: str) -> Version:
    return Version(stamp, digest_of(project / path), checkout_name(project))


def seen_stamps(database: Database, name: str) -> dict[str, str]:
    """The stamp that each of a trigger's files had when it last started a job."""
    columns = tables.seen_files.c
    query = sa.select(columns.path, columns.stamp).where(columns.trigger == name)
    with database.begin() as connection:
        return {os.fsdecode(path): stamp for path, stamp in connection.execute(query)}


def start_job_if_new(database: Database, name: str, path: str, version: Version) -> jobs.Job | None:
    """Start a job for a file that has settled, unless some worker has for this version."""
    with database.begin() as connection:
        trigger = store.locked(connection, name)
        if trigger is None or not version.is_newer_than(_seen(connection, name, path)):
            return None
        _remember(connection, name, path, version)
        file = {"path": path, "digest": version.digest, "checkout": version.checkout}
        return store.start_job(database, connection, trigger, {"file": path}, file=file)


def _seen(connection: sa.Connection, name: str, path: str) -> Version | None:
    columns = tables.seen_files.c
    query = sa.select(columns.stamp, columns.digest, columns.checkout)
    query = query.where(columns.trigger == name, columns.path == os.fsencode(path))
    row = connection.execute(query).first()
    return Version(*row) if row else None


def _remember(connection: sa.Connection, name: str, path: str, version: Version) -> None:
    row = {"trigger": name, "path": os.fsencode(path), **asdict(version)}
    tables.upsert(connection, tables.seen_files, row, **asdict(version))
