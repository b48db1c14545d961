"""Where the host looks for the programs that it starts itself."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path


def search_path_without(env: Mapping[str, str], folders: Iterable[Path]) -> str:
    """The PATH, less its relative entries and those inside the folders.

    With a venv active, an agent that may write in it could plant a `git` or a `bwrap` there.
    """
    excluded = [os.path.realpath(folder) for folder in folders]
    kept = []
    for entry in env.get("PATH", "").split(os.pathsep):
        if entry.startswith("/") and not any(_leads_into(Path(entry), top) for top in excluded):
            kept.append(entry)
    return os.pathsep.join(kept) or os.defpath


def _leads_into(entry: Path, folder: str) -> bool:
    """Whether the entry, or a folder on the way to it, is really in that folder."""
    steps = (entry, *entry.parents)
    return any(Path(os.path.realpath(step)).is_relative_to(folder) for step in steps)
