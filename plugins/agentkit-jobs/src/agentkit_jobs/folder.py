"""Copying a run's folder to and from the database, with one row for each file."""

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
from agentkit_jobs.location import JOB_LOCK, run_folder

MAX_FILE_BYTES = 32 * 2**20

# An answer travels only in the job's row, where it is marked as used before its call can run.
_ANSWERS = ("answer.json", "answer.txt")
_LOCAL_ONLY = (*_ANSWERS, JOB_LOCK, "lock", "question.lock", "idle", "events.jsonl", "set-aside")
_SIZE_LIMITED = ("files", "undo")

StoredFile = tuple[bytes, bytes]
"""A file's path in the folder, and its compressed content."""
Stamps = dict[bytes, tuple[int, int, int]]
"""Each file's inode, size and modification time, by its path in the folder. They show a change."""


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
        """The stamps of the files as the database has them."""
        self._lock: int | None = None

    def hold(self) -> bool:
        """Lock the folder against other attempts in this checkout. False if one has it.

        Unlike the session's own lock, this also covers the time before it opens and after it.
        """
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

    def download(self, connection: sa.Connection) -> list[StoredFile]:
        """Read the run's files from the database, for `restore` to write."""
        columns = tables.files.c
        query = sa.select(columns.path, columns.content).where(columns.run == self.run)
        return [(name, content) for name, content in connection.execute(query)]

    def restore(self, files: list[StoredFile]) -> None:
        """Make the folder what the database says, whatever an earlier attempt left here."""
        (self.path / "files").mkdir(exist_ok=True)
        answers = [self.path / name for name in _ANSWERS]
        for stale in [*answers, *self._files_to_store()]:
            stale.unlink(missing_ok=True)
        for name, content in files:
            path = self.path / os.fsdecode(name)
            if not path.resolve().is_relative_to(self.path.resolve()):
                raise AgentkitError(f"The stored run {self.run} has a file outside its folder.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            path.write_bytes(zlib.decompress(content))
        self.stored = self._stamps()

    def upload(self, connection: sa.Connection) -> Stamps:
        """Write what has changed. The caller sets `stored` to the result once it has committed."""
        stamps = self._stamps()
        changed = [name for name in stamps if stamps[name] != self.stored.get(name)]
        for name in changed:
            path = self.path / os.fsdecode(name)
            try:
                content = zlib.compress(path.read_bytes(), level=1)
            except FileNotFoundError:
                del stamps[name]
                continue
            row = {"run": self.run, "path": name, "content": content}
            tables.upsert(connection, tables.files, row, content=content)
        # The host removes a new run in which nothing happened. The job still needs the stored copy.
        run_exists = b"run.json" in stamps
        if run_exists and stamps != self.stored:
            columns = tables.files.c
            is_gone = (columns.run == self.run) & columns.path.not_in(list(stamps))
            connection.execute(tables.files.delete().where(is_gone))
        return stamps

    def drop_question(self) -> None:
        (self.path / "question.json").unlink(missing_ok=True)

    def _stamps(self) -> Stamps:
        stamps = {}
        for path in self._files_to_store():
            with suppress(FileNotFoundError):
                stat = path.stat()
                name = os.fsencode(path.relative_to(self.path))
                stamps[name] = (stat.st_ino, stat.st_size, stat.st_mtime_ns)
        return stamps

    def _files_to_store(self) -> Iterator[Path]:
        for parent, _, names in os.walk(self.path):
            for name in names:
                path = Path(parent, name)
                if self._should_store(path):
                    yield path

    def _should_store(self, path: Path) -> bool:
        """Whether the file goes to the database, and so to other machines."""
        top_level = path.relative_to(self.path).parts[0]
        if top_level in _LOCAL_ONLY or path.is_symlink() or not path.is_file():
            return False
        if top_level not in _SIZE_LIMITED:
            return True
        try:
            return path.stat().st_size <= MAX_FILE_BYTES
        except FileNotFoundError:
            return False
