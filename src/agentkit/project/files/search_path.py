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
        places = (*Path(entry).parents, Path(entry))
        is_excluded = any(os.path.realpath(place) in excluded for place in places)
        is_excluded |= any(Path(os.path.realpath(entry)).is_relative_to(top) for top in excluded)
        if entry.startswith("/") and not is_excluded:
            kept.append(entry)
    return os.pathsep.join(kept) or os.defpath
