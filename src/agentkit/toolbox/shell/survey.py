"""The paths that a sandbox must hide or make read-only, kept up to date as the disk changes."""

from dataclasses import dataclass
from pathlib import Path

from agentkit.spec.files import FileScope
from agentkit.toolbox.shell.tree import Changes, Kind


@dataclass(frozen=True)
class Guarded:
    """A path that a command must not change, and perhaps not see."""

    path: Path
    kind: Kind
    is_hidden: bool
    """Otherwise it is only read-only."""
    link_target: str | None = None

    @property
    def is_folder(self) -> bool:
        return self.kind in ("folder", "unreadable")


class Survey:
    """The outermost denied and read-only paths, and the venvs, among those it is told of."""

    def __init__(self, files: FileScope) -> None:
        self._files = files
        self.guarded: dict[str, Guarded] = {}
        self.venvs: set[Path] = set()

    def update(self, changes: Changes) -> None:
        for path, kind in changes.items():
            self.guarded.pop(path, None)
            if kind and (guarded := self._judge(path, kind)):
                self.guarded[path] = guarded
            if path.endswith("/pyvenv.cfg"):
                self._note_venv(Path(path).parent, is_there=kind == "file")

    def _judge(self, path: str, kind: Kind) -> Guarded | None:
        files = self._files
        # A socket or a pipe leads out of the sandbox, even from a read-only folder. And a command
        # could make a folder readable again, so what is unknown is hidden.
        is_hidden = kind in ("special", "unreadable") or files.is_denied(path)
        if not (is_hidden or self._starts_read_only(path)):
            return None
        try:
            link_target = str(Path(path).readlink()) if kind == "link" else None
        except OSError:  # It has changed again, and will be reported again.
            return None
        return Guarded(Path(path), kind, is_hidden, link_target)

    def _starts_read_only(self, path: str) -> bool:
        if not self._files.is_read_only(path):
            return False
        parent, _, name = path.rpartition("/")
        return name.lower() == ".git" or not self._files.is_read_only(parent or "/")

    def _note_venv(self, folder: Path, *, is_there: bool) -> None:
        if is_there:
            self.venvs.add(folder)
        else:
            self.venvs.discard(folder)
