"""Where a project's jobs are kept. Importing this does not load SQLAlchemy."""

import os
import re
from pathlib import Path

NAME = "jobs"
"""The plugin's name as a run source, and so the `owner` of each job's run."""
VARIABLE = "AGENTKIT_JOBS_DATABASE"
"""The environment variable that holds a Postgres URL. Without it, jobs are kept in SQLite."""
JOB_LOCK = "job.lock"
"""The file that an attempt locks. It stays in every run folder that a worker has used."""

_PASSWORD_IN_URL = r"://[^/@\s:]*:(?P<password>[^/@\s]{8,})@"


def sqlite_file(project: Path) -> Path:
    return project / ".agentkit" / "jobs.sqlite"


def run_folder(project: Path, run: str) -> Path:
    return project / ".agentkit" / "runs" / run


def has_database(project: Path) -> bool:
    return bool(os.environ.get(VARIABLE)) or sqlite_file(project).exists()


def quotes_password(text: str) -> bool:
    """Whether the text holds the database's password, a secret that the host does not know."""
    match = re.search(_PASSWORD_IN_URL, os.environ.get(VARIABLE, ""))
    return match is not None and match["password"] in text
