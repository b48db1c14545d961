"""The connection to SQLite or Postgres, and the format of what is in it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import sqlalchemy as sa

from agentkit import AgentkitError, UsageError
from agentkit.extending import state_folder
from agentkit_jobs import tables
from agentkit_jobs.location import VARIABLE, sqlite_file
from agentkit_jobs.migrations import migrate
from agentkit_jobs.names import VERSION, Workflow

if TYPE_CHECKING:
    from dbos import DBOSClient

T = TypeVar("T")

UNREACHABLE = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
"""The errors that mean the database is out of reach for now."""

_SET_UP_LOCK = 0x61676B6A
"""The key of the Postgres advisory lock under which the tables are made or migrated."""


class Database:
    """A project's jobs database, on SQLite or Postgres.

    DBOS takes a second to import, so it is loaded only to set up or to enqueue.
    """

    def __init__(self, url: sa.URL) -> None:
        self.url = url.render_as_string(hide_password=False)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            options = {"timeout": 30, "isolation_level": None}
            self._engine = sa.create_engine(url, connect_args=options)
            sa.event.listen(self._engine, "connect", _sync_commits)
            sa.event.listen(self._engine, "begin", _begin_immediate)
        else:
            limits = {"connect_timeout": 5, "tcp_user_timeout": 10_000}
            self._engine = sa.create_engine(url, connect_args=limits, pool_pre_ping=True)
            sa.event.listen(self._engine, "connect", _limit_idle_transactions)

    @classmethod
    @contextmanager
    def open(cls, project: Path) -> Iterator[Self]:
        """Connect, and set the tables up. A database error in the block becomes `AgentkitError`."""
        url = _database_url(project)
        database = cls(url)
        try:
            database._set_up()
            yield database
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise AgentkitError(f"The database {url.set(query={})} failed: {cause}") from None
        finally:
            database._close()

    def begin(self) -> AbstractContextManager[sa.Connection]:
        """A transaction, which commits when the block ends without an error."""
        return self._engine.begin()

    def now(self, connection: sa.Connection) -> float:
        """The database's clock, so that workers need not agree on the time."""
        if self.is_sqlite:
            return time.time()
        clock = sa.text("SELECT extract(epoch FROM clock_timestamp())")
        return float(connection.execute(clock).scalar_one())

    def enqueue(
        self, connection: sa.Connection, workflow: Workflow, id: str, *args: Any, delay: float = 0
    ) -> None:
        """Have DBOS run a workflow, if and when the transaction commits. An id runs only once."""
        from dbos import EnqueueOptions

        options = EnqueueOptions(
            workflow_name=workflow.name,
            queue_name=workflow.queue,
            workflow_id=id,
            app_version=VERSION,
        )
        if delay > 0:
            options["delay_seconds"] = delay
        self.dbos.enqueue_in_transaction(connection, options, *args)

    @cached_property
    def dbos(self) -> "DBOSClient":
        """The client through which any process can queue, cancel and delete workflows."""
        from dbos import DBOSClient, DBOSPortableJSONSerializer

        serializer = DBOSPortableJSONSerializer()
        return DBOSClient(system_database_url=self.url, serializer=serializer, lazy=True)

    def _close(self) -> None:
        if "dbos" in vars(self):  # Merely reading the property would import DBOS and make one.
            self.dbos.destroy()
        self._engine.dispose()

    def _set_up(self) -> None:
        """Make the tables, or bring those of an earlier release up to date."""
        with self.begin() as connection:
            found = _stored_format(connection)
        if found == tables.FORMAT:
            return
        if found is None:
            from dbos import DBOS

            DBOS.migrate(self.url)
        with self.begin() as connection:
            if not self.is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SET_UP_LOCK)))
            found = _stored_format(connection)  # Another process may have got here first.
            if found is None:
                tables.metadata.create_all(connection)
                connection.execute(tables.formats.insert().values(format=tables.FORMAT))
            else:
                migrate(connection, found)


def retry_until_reachable(action: Callable[[], T]) -> T:
    """Retry while the database is away. If the worker exits first, another recovers the attempt."""
    while True:
        try:
            return action()
        except UNREACHABLE:
            time.sleep(0.5)


def _database_url(project: Path) -> sa.URL:
    """The Postgres URL in the environment, or else that of the project's SQLite file."""
    given = os.environ.get(VARIABLE)
    if not given:
        return sa.URL.create("sqlite", database=str(_private_sqlite_file(project)))
    try:
        url = sa.make_url(given)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if not (url and url.get_backend_name() in ("postgres", "postgresql") and url.database):
        raise UsageError(f"{VARIABLE} must look like postgresql://user@host/database, or be unset.")
    return url.set(drivername="postgresql+psycopg")


def _private_sqlite_file(project: Path) -> Path:
    """The project's SQLite file, made if need be. A link, or a file open to others, is refused."""
    state_folder(project)
    path = sqlite_file(project)
    # Closing any descriptor of a file drops this process's locks on it, so it is opened only once.
    if not path.exists():
        path.touch(mode=0o600)
    # A job's settings count as flags. A file that came with a clone must not supply them.
    if path.is_symlink() or path.stat().st_mode & 0o077:
        raise UsageError(
            f"{path} is not private, so it may have come with the project. "
            "If its jobs are yours, run `chmod 600` on it. If not, remove it."
        )
    return path


def _stored_format(connection: sa.Connection) -> int | None:
    """The format number of the tables, or None if they have not been made."""
    if not sa.inspect(connection).has_table(tables.formats.name):
        return None
    found: int | None = connection.scalar(sa.select(tables.formats.c.format))
    return found


def _sync_commits(connection: Any, _record: object) -> None:
    """By default a power cut can undo SQLite's last commit, and so bring back a used answer."""
    connection.execute("PRAGMA synchronous = EXTRA")


def _begin_immediate(connection: sa.Connection) -> None:
    """Take SQLite's write lock as each transaction begins, since it has no row locks."""
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def _limit_idle_transactions(connection: Any, _record: object) -> None:
    """Have Postgres end idle transactions, so that a vanished worker leaves no row locked."""
    connection.execute("SET idle_in_transaction_session_timeout = '15s'")
    connection.commit()
