"""Which folders hold which paths. It goes by text, since pathlib is too slow for each command."""

from collections.abc import Iterable
from pathlib import Path


def is_inside(path: Path, folders: Iterable[Path]) -> bool:
    """Whether the path is one of the folders, or is beneath one."""
    return as_prefix(path).startswith(tuple(map(as_prefix, folders)))


def outermost(folders: Iterable[Path]) -> list[Path]:
    """Those that are not inside another, in order."""
    kept: list[Path] = []
    for folder in sorted(folders, key=as_prefix):
        if not is_inside(folder, kept[-1:]):
            kept.append(folder)
    return kept


def as_prefix(folder: Path) -> str:
    """What every path beneath a folder starts with."""
    return f"{str(folder).rstrip('/')}/"
