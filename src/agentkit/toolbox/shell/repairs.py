"""Putting right what a command did that no mount could prevent.

A mount guards only a path that already exists, and never a link.
"""

import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agentkit.spec.files import FileScope
from agentkit.toolbox.shell.folders import is_inside
from agentkit.toolbox.shell.survey import Guarded


def reopen(folders: Iterable[Path], files: FileScope) -> bool:
    """Let the user into folders that a command closed, which could hide anything. True if any."""
    has_reopened = False
    for folder in folders:
        if is_inside(folder, files.writable):
            has_reopened |= _let_owner_in(folder)
    return has_reopened


def set_aside(new: Iterable[Guarded], files: FileScope) -> Iterator[str]:
    """Move away each forbidden path that a command made, and yield a message for each."""
    for path in sorted(place.path for place in new):
        if not (os.path.lexists(path) and is_inside(path.parent, files.writable)):
            continue
        aside = files.run_files.parent / "set-aside" / secrets.token_hex(4)
        try:
            aside.mkdir(parents=True)
            _let_owner_in(path.parent)
            _let_owner_in(path)
            shutil.move(path, aside)
        except OSError as error:
            yield f"{files.shown(path)} may not be written, and is still there: {error.strerror}."
        else:
            yield f"{files.shown(path)} may not be written, and was moved to {files.shown(aside)}."


def restore_links(links: Iterable[Guarded], files: FileScope) -> Iterator[str]:
    """Make again each guarded link that a command removed, and yield a message for each."""
    for link in links:
        path = link.path
        if os.path.lexists(path) or not is_inside(path.parent, files.writable):
            continue
        outcome = "could not be put back"
        with suppress(OSError, RuntimeError):
            if path.parent.resolve() == path.parent:
                path.parent.mkdir(parents=True, exist_ok=True)
                _let_owner_in(path.parent)
                path.symlink_to(str(link.link_target))
                outcome = "was put back"
        yield f"The link {files.shown(path)} may not be changed, and {outcome}."


def _let_owner_in(folder: Path) -> bool:
    """Give a folder's owner every right to it. False if nothing changed."""
    with suppress(OSError):
        mode = folder.lstat().st_mode
        if stat.S_ISDIR(mode) and mode & stat.S_IRWXU != stat.S_IRWXU:
            folder.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)
            return True
    return False
