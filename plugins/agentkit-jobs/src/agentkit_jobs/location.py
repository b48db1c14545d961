"""Where a project's jobs are kept. Importing this does not load SQLAlchemy."""

import os
import re
import socket
from pathlib import Path

NAME = "jobs"
"""The plugin's name as a run source, and so the `owner` of each job's run."""
VARIABLE = "AGENTKIT_JOBS_DATABASE"
"""The environment variable that holds a Postgres URL. Without it, jobs are kept in SQLite."""
JOB_LOCK = "job.lock"
"""The file that an attempt locks. It stays in every run folder that a worker has used."""

_PASSWORD_IN_URL = r"://[^/@\s:]*:(?P<in_user>[^/@\s]{8,})@|[?&]password=(?P<in_query>[^&]{8,})"


def sqlite_file(project: Path) -> Path:
    return project / ".agentkit" / "jobs.sqlite"


def run_folder(project: Path, run: str) -> Path:
    return project / ".agentkit" / "runs" / run


def checkout_name(project: Path) -> str:
    """What tells this copy of the project from those of other workers."""
    return ascii(f"{socket.gethostname()}:{project}")


def has_database(project: Path) -> bool:
    return bool(os.environ.get(VARIABLE)) or sqlite_file(project).exists()


def quotes_password(text: str) -> bool:
    """Whether the text holds the database's password, a secret that the host does not know."""
    return without_password(text) != text


def without_password(text: str) -> str:
    match = re.search(_PASSWORD_IN_URL, os.environ.get(VARIABLE, ""))
    if match is None:
        return text
    return text.replace(match["in_user"] or match["in_query"], "[secret:database]")
