"""Finding the plugins' entry points, which means reading a file of every installed package."""

import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from agentkit.spec.hooks import GROUP

# An installer makes a package's folder first, and fills it within this time.
_SETTLING_SECONDS = 5


def plugin_entry_points() -> Sequence[tuple[str, EntryPoint]]:
    """Each with its package's name. They are read again whenever a package has come or gone."""
    changed_at = {}
    for folder in sys.path:
        with suppress(OSError):
            changed_at[folder] = Path(folder).stat().st_mtime
    if time.time() - max(changed_at.values(), default=0) < _SETTLING_SECONDS:
        return _read()
    return _read_once(tuple(changed_at.items()))


@lru_cache(maxsize=1)
def _read_once(_changed_at: object) -> Sequence[tuple[str, EntryPoint]]:
    return _read()


def _read() -> Sequence[tuple[str, EntryPoint]]:
    found = []
    for entry in entry_points(group=GROUP):
        package = entry.dist.name if entry.dist else entry.module
        found.append((package, entry))
    return found
