"""The sandbox's file system, as bubblewrap's options. A later mount covers an earlier one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from agentkit.spec.files import FileScope
from agentkit.toolbox.shell.folders import as_prefix, is_inside, outermost
from agentkit.toolbox.shell.git_view import RepositoryView
from agentkit.toolbox.shell.late_mounts import COVER
from agentkit.toolbox.shell.programs import SYSTEM, Programs
from agentkit.toolbox.shell.survey import Guarded

Option: TypeAlias = tuple[str | Path, ...]
"""An option of bubblewrap, with its arguments."""

HOME = Path("/run/home")


@dataclass(frozen=True)
class Layout:
    """What one command sees."""

    files: FileScope
    programs: Programs
    guarded: Sequence[Guarded]
    """In order, and with no link among them."""
    views: dict[Path, RepositoryView]
    """By the path of the `.git` that each stands in for."""

    def options(self, *, has_late_mounts: bool) -> list[Option]:
        """With `has_late_mounts`, those that `late_mounts` lists are left out."""
        options = [*self._system(), *self._open_folders()]
        pinned = self._pinned
        guarded = self.guarded
        if has_late_mounts:
            pinned = [folder for folder in pinned if not self._can_be_pinned_late(folder)]
            guarded = [place for place in guarded if not self._can_be_hidden_late(place)]
            options.append(("--ro-bind", "/dev/null", COVER))
        options += [("--bind", folder, folder) for folder in sorted({*self._writable, *pinned})]
        return [*options, *self._guards(guarded), *self._repositories(), *self._home()]

    def late_mounts(self) -> list[str]:
        """The mounts that can be made once the others stand, as `late_mounts.py` takes them."""
        mounts = [f"P{folder}" for folder in self._pinned if self._can_be_pinned_late(folder)]
        for place in filter(self._can_be_hidden_late, self.guarded):
            mounts.append(f"D{place.path}" if place.is_folder else f"F{place.path}")
        return mounts

    def shows(self, path: Path) -> bool:
        """Whether a path is in one of the folders that are mounted."""
        own = (Path("/tmp"), Path("/proc"), Path("/dev"), HOME)
        is_own = is_inside(path, own) and not path.is_relative_to(self.files.home)
        return is_own or self.programs.is_in_system(path) or is_inside(path, self._open)

    @cached_property
    def _open(self) -> list[Path]:
        folders = [*self.programs.opened, *self.files.readable]
        return outermost(folder for folder in folders if not self.files.is_denied(folder))

    @cached_property
    def _writable(self) -> list[Path]:
        writable = []
        for folder in sorted(self.files.writable):
            if not (self.files.is_denied(folder) or self.files.is_read_only(folder)):
                writable.append(folder)
        return writable

    @cached_property
    def _pinned(self) -> list[Path]:
        """The writable folders above a guarded path, or above another writable one.

        A mount point cannot be renamed, so no folder can carry a guarded path to a new name.
        """
        ancestors: set[Path] = set()
        for path in (*(place.path for place in self.guarded), *self._writable):
            while path.parent not in ancestors:
                path = path.parent
                ancestors.add(path)
        return sorted((one for one in ancestors if is_inside(one, self._writable)), key=as_prefix)

    def _can_be_pinned_late(self, folder: Path) -> bool:
        """Not over the working folder: whatever is already in that would see beneath the pin."""
        return not is_inside(self.files.project, [folder])

    def _can_be_hidden_late(self, place: Guarded) -> bool:
        """Whether it is hidden, with nothing to be mounted on it or in it."""
        if not place.is_hidden or place.path in self._covered_by_views:
            return False
        return not is_inside(self.files.run_files, [place.path])

    @cached_property
    def _covered_by_views(self) -> set[Path]:
        return {dot_git.resolve() for dot_git in self.views}

    def _system(self) -> Iterator[Option]:
        """The system's folders, read-only. A home folder inside one of them is hidden."""
        for folder in SYSTEM:
            if folder.is_symlink():
                yield "--symlink", folder.readlink(), folder
            else:
                yield "--ro-bind-try", folder, folder
        yield "--proc", "/proc"
        yield "--dev", "/dev"
        yield "--tmpfs", "/tmp"
        home = self.files.home
        if is_inside(home, SYSTEM) and home.is_dir():
            yield "--tmpfs", home

    def _open_folders(self) -> Iterator[Option]:
        for folder in self._open:
            yield "--ro-bind-try", folder, folder
        for link, target in self.programs.links.items():
            if not is_inside(link, self._open):
                yield "--symlink", target, link

    def _guards(self, guarded: Sequence[Guarded]) -> Iterator[Option]:
        """Make each guarded path read-only, or hide it under an empty folder or file."""
        run_files = self.files.run_files
        hidden_folders = []
        for place in guarded:
            path = place.path
            if not place.is_hidden:
                yield "--ro-bind", path, path
            elif place.is_folder:
                hidden_folders.append(path)
                yield "--tmpfs", path
                if is_inside(run_files, [path]):
                    yield "--ro-bind-try", run_files, run_files
            else:
                yield "--ro-bind", "/dev/null", path
        for path in hidden_folders:
            yield "--remount-ro", path

    def _repositories(self) -> Iterator[Option]:
        """Cover each `.git` with its view, or if it is a file, with one that points to the view."""
        for dot_git, view in self.views.items():
            real = dot_git.resolve()
            if real.is_dir():
                yield "--ro-bind", view.folder, real
            else:
                yield "--ro-bind", view.folder, view.mount_point
                yield "--ro-bind", view.pointer, real

    def _home(self) -> Iterator[Option]:
        """An empty home folder for caches, in which what is open of the real one is linked."""
        yield "--tmpfs", HOME
        home = self.files.home.resolve()
        for path in outermost([*self._open, *self.programs.links]):
            if is_inside(path.parent, [home]):
                yield "--symlink", path, HOME / path.relative_to(home)
