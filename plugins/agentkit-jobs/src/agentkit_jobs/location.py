"""Finding the project, and the database that serves it."""

import os
from pathlib import Path

import sqlalchemy as sa

from agentkit import UsageError

VARIABLE = "AGENTKIT_JOBS_DATABASE"


def find_project(given: Path | None) -> Path:
    """As the host does: the given folder, else that of agentkit.toml, the git root, or this one."""
    if given is not None:
        if not given.is_dir():
            raise UsageError(f"The project {given} is not a folder. Check --project.")
        return given.resolve()
    here = Path.cwd()
    upwards = [here, *here.parents]
    return next((d for n in ("agentkit.toml", ".git") for d in upwards if (d / n).exists()), here)


def state_folder(project: Path) -> Path:
    """The project's private folder, which git ignores."""
    folder = project / ".agentkit"
    folder.mkdir(mode=0o700, exist_ok=True)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("*\n")
    return folder


def database_url(project: Path) -> sa.URL:
    if not (given := os.environ.get(VARIABLE)):
        return sa.URL.create("sqlite", database=str(_own_file(project)))
    try:
        url = sa.make_url(given)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if not (url and url.get_backend_name() in ("postgres", "postgresql") and url.database):
        raise UsageError(f"{VARIABLE} must look like postgresql://user@host/database, or be unset.")
    return url.set(drivername="postgresql+psycopg")


def _own_file(project: Path) -> Path:
    path = state_folder(project) / "jobs.sqlite"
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
