"""Where a project's jobs are kept. Importing this does not load SQLAlchemy."""

import os
import re
from pathlib import Path

NAME = "jobs"
"""The plugin's name as a run source, and so the `owner` of each job's run."""
VARIABLE = "AGENTKIT_JOBS_DATABASE"
JOB_LOCK = "job.lock"
"""A file in the folder of each run that a worker has worked on."""


def sqlite_file(project: Path) -> Path:
    return project / ".agentkit" / "jobs.sqlite"


def run_folder(project: Path, run: str) -> Path:
    return project / ".agentkit" / "runs" / run


def has_database(project: Path) -> bool:
    return bool(os.environ.get(VARIABLE)) or sqlite_file(project).exists()


def quotes_password(text: str) -> bool:
    """Whether the text holds the database's password, a secret that the host does not know."""
    match = re.search(r"://[^/@\s:]*:([^/@\s]{8,})@", os.environ.get(VARIABLE, ""))
    return match is not None and match[1] in text
