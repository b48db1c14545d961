"""A run's folder on its way through the database, one row a file."""

import fcntl
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from agentkit import AgentkitError
from agentkit.extending import state_folder
from agentkit_jobs import tables
from agentkit_jobs.database import Database
from agentkit_jobs.location import JOB_LOCK, run_folder

MAX_FILE_BYTES = 32 * 2**20

# An answer travels only in the job's row, where it is marked as used before its call can run.
_ANSWERS = ("answer.json", "answer.txt")
_STAYS = (*_ANSWERS, JOB_LOCK, "lock", "question.lock", "idle", "events.jsonl", "set-aside")
_BULKY = ("files", "undo")

Stamps = dict[bytes, tuple[int, int, int]]
"""By each file's path in the folder, what changes when the file does."""


def local_path(project: Path, run: str) -> Path:
    """Where a run that the database names has its folder on this machine."""
    if Path(run).name != run or run.startswith("."):
        raise AgentkitError(f"The database names a run {run!r}, which is not an id.")
    return run_folder(project, run)


class Folder:
    """This checkout's copy of a job's run."""

    def __init__(self, project: Path, run: str) -> None:
        state_folder(project)
        self.run = run
        self.path = local_path(project, run)
        self.stored: Stamps = {}
        """The files as the database has them."""
        self._lock: int | None = None

    def hold(self) -> bool:
        """Keep other attempts in this checkout away, also before the session opens and after it."""
        self.path.mkdir(mode=0o700, exist_ok=True)
        self._lock = os.open(self.path / JOB_LOCK, os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.release()
        return self._lock is not None

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def download(self, connection: sa.Connection) -> list[tuple[bytes, bytes]]:
        row = tables.files.c
        found = connection.execute(sa.select(row.path, row.content).where(row.run == self.run))
        return [(name, content) for name, content in found]

    def restore(self, files: list[tuple[bytes, bytes]]) -> None:
        """Make the folder what the database says, whatever an earlier attempt left here."""
        (self.path / "files").mkdir(exist_ok=True)
        answers = [self.path / name for name in _ANSWERS]
        for stale in [*answers, *self._travelling()]:
            stale.unlink(missing_ok=True)
        for name, content in files:
            path = self.path / os.fsdecode(name)
            if not path.resolve().is_relative_to(self.path.resolve()):
                raise AgentkitError(f"The stored run {self.run} has a file outside its folder.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            path.write_bytes(zlib.decompress(content))
        self.stored = self._stamps()

    def upload(self, database: Database, connection: sa.Connection) -> Stamps:
        """Write what has changed. The result becomes `stored` once the transaction commits."""
        stamps, row = self._stamps(), tables.files.c
        for name in [name for name in stamps if stamps[name] != self.stored.get(name)]:
            try:
                content = zlib.compress((self.path / os.fsdecode(name)).read_bytes(), 1)
            except FileNotFoundError:
                del stamps[name]
                continue
            values = {"run": self.run, "path": name, "content": content}
            connection.execute(database.upsert(tables.files, values, content=content))
        # The host removes a new run in which nothing happened. The job still needs it.
        if b"run.json" in stamps and stamps != self.stored:
            gone = (row.run == self.run) & row.path.not_in(list(stamps))
            connection.execute(tables.files.delete().where(gone))
        return stamps

    def drop_question(self) -> None:
        (self.path / "question.json").unlink(missing_ok=True)

    def _stamps(self) -> Stamps:
        stamps = {}
        for path in self._travelling():
            with suppress(FileNotFoundError):
                stat = path.stat()
                name = os.fsencode(path.relative_to(self.path))
                stamps[name] = (stat.st_ino, stat.st_size, stat.st_mtime_ns)
        return stamps

    def _travelling(self) -> Iterator[Path]:
        for parent, _, names in os.walk(self.path):
            for path in (Path(parent, name) for name in names):
                top = path.relative_to(self.path).parts[0]
                if top in _STAYS or path.is_symlink() or not path.is_file():
                    continue
                with suppress(FileNotFoundError):
                    if top not in _BULKY or path.stat().st_size <= MAX_FILE_BYTES:
                        yield path
