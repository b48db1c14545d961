"""The kernel's notices of changes in folders, where it gives them all."""

import os
from contextlib import suppress
from pathlib import Path

from inotify_simple import INotify, flags

_CHANGES = (
    (flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO)
    | (flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB)
    | (flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK)
)
# On any other, such as NFS or a folder shared with a virtual machine, a change can come unseen.
_LOCAL_FILE_SYSTEMS = frozenset(
    {"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "bcachefs", "zfs", "tmpfs", "overlay"}
)
_MOUNTS = Path("/proc/self/mountinfo")


class Watches:
    """One inotify instance. Off Linux, or past the user's limits, it watches nothing."""

    def __init__(self) -> None:
        self._inotify: INotify | None = None
        self._mounts = b""
        self._folders: dict[int, str] = {}
        self._ids: dict[str, int] = {}
        with suppress(OSError):
            self._mounts = _MOUNTS.read_bytes()
            self._inotify = INotify()
        self._is_local = _by_mount_point(self._mounts)

    def add(self, folder: str) -> bool:
        """Watch a folder's entries. False if changes there could go unnoticed."""
        if self._inotify is None or not self._is_on_local_disk(folder):
            return False
        try:
            id = self._inotify.add_watch(folder, _CHANGES)
        except OSError:
            return False
        if id in self._folders:  # It has two names, and notices come under one.
            return False
        self._folders[id] = folder
        self._ids[folder] = id
        return True

    def remove(self, folder: str) -> None:
        id = self._ids.pop(folder, None)
        if self._inotify and id is not None:
            del self._folders[id]
            with suppress(OSError):  # It has gone with its folder.
                self._inotify.rm_watch(id)

    def changed(self) -> set[str] | None:
        """The paths that have changed since the last call. None if some notices were lost."""
        if self._inotify is None:
            return set()
        if _MOUNTS.read_bytes() != self._mounts:
            return None
        paths = set()
        for event in self._inotify.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                return None
            if folder := self._folders.get(event.wd):
                paths.add(f"{folder.rstrip('/')}/{event.name}" if event.name else folder)
        return paths

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()

    def _is_on_local_disk(self, folder: str) -> bool:
        while folder and folder not in self._is_local:
            folder = folder.rpartition("/")[0]
        return self._is_local.get(folder or "/", False)


def _by_mount_point(mounts: bytes) -> dict[str, bool]:
    """For each mount point, whether its file system is local."""
    is_local = {}
    for line in mounts.splitlines():
        about_mount, _, about_disk = line.partition(b" - ")
        escaped = about_mount.split(b" ")[4]
        mount_point = os.fsdecode(escaped.decode("unicode_escape").encode("latin-1"))
        is_local[mount_point] = about_disk.split()[0].decode() in _LOCAL_FILE_SYSTEMS
    return is_local
