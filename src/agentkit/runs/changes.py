"""A sign that some run of the project has changed, which any process can give or look at.

It is the time of the folder that holds the runs, so making or deleting a run gives it too.
"""

import os
import time
from contextlib import suppress
from pathlib import Path


def note_change(run_folder: Path) -> None:
    # Left to itself the system's clock moves in steps, and two changes could share one.
    now = time.time_ns()
    with suppress(OSError):
        os.utime(run_folder.parent, ns=(now, now))


def latest_change(runs_folder: Path) -> int:
    try:
        return runs_folder.stat().st_mtime_ns
    except FileNotFoundError:
        return 0
