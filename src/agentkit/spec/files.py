"""The file scope: what a run may read and write."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentkit.errors import RefusedError
from agentkit.spec.patterns import PatternSet

ENV_TEMPLATES = ("example", "sample", "template", "dist")
"""The endings of `.env.*` files that hold no secrets."""


@dataclass(frozen=True)
class FileScope:
    """Judges paths after resolving links. A relative path starts at the project.

    A tool that takes a path passes it through `for_reading` or `for_writing`. The host makes it,
    and `denied` and `read_only` are the host's own.
    """

    project: Path
    readable: tuple[Path, ...]
    writable: tuple[Path, ...]
    home: Path
    run_files: Path
    denied: PatternSet
    read_only: PatternSet

    def for_reading(self, path: str | Path) -> Path:
        """The real path. If it may not be read, the call ends as denied and the model is told."""
        return self._within(path, self.readable, "read")

    def for_writing(self, path: str | Path) -> Path:
        """The real path. If it may not be written, the call ends as denied."""
        real = self._within(path, self.writable, "write")
        if self.is_read_only(real) or self.is_read_only(self._named(path)):
            raise self._refusal(f"{path} is never writable.", self.writable, "write")
        return real

    def can_read(self, path: str | Path) -> bool:
        """Whether `for_reading` would pass, for a tool that leaves some files out of a list."""
        try:
            self.for_reading(path)
        except RefusedError:
            return False
        return True

    def is_denied(self, path: str | Path) -> bool:
        """Whether a path, with links left as they are, is closed to every tool."""
        text = self._absolute(path)
        below_run_files = f"{text}/".removeprefix(f"{self.run_files}/")
        if "/.agentkit/" in f"/{below_run_files}".lower():
            return True
        lowered = text.lower()
        if "/.env." in lowered and any(
            part.startswith(".env.") and part.rpartition(".")[2] not in ENV_TEMPLATES
            for part in self._below_root(text).lower().split("/")
        ):
            return True
        return text in self.denied

    def is_read_only(self, path: str | Path) -> bool:
        """Whether a path stays as it is even inside a writable folder."""
        text = self._absolute(path)
        return "/.git/" in f"{text}/".lower() or text in self.read_only

    def _absolute(self, path: str | Path) -> str:
        text = str(path)
        is_plain = text.startswith("/") and "/." not in text  # Bash's survey asks of every file.
        return text if is_plain else str(self._named(text))

    def _below_root(self, path: str) -> str:
        roots = (str(root) for root in self.readable if path.startswith(f"{root}/"))
        return path.removeprefix(min(roots, key=len, default=""))

    def _expanded(self, path: str | Path) -> Path:
        given = Path(path)
        if given.parts[:1] == ("~",):
            return self.home.joinpath(*given.parts[1:])
        return self.project / given

    def _named(self, path: str | Path) -> Path:
        return Path(os.path.normpath(self._expanded(path)))

    def _within(self, path: str | Path, roots: Sequence[Path], verb: str) -> Path:
        if "\0" in str(path):
            raise RefusedError("A path cannot hold a NUL character.")
        real = Path(os.path.realpath(self._expanded(path)))
        if self.is_denied(real) or self.is_denied(self._named(path)):
            raise self._refusal(f"{path} is a denied path, closed to every tool.", roots, verb)
        if not any(real.is_relative_to(root) for root in roots):
            raise self._refusal(f"{path} is outside the folders that you may {verb}.", roots, verb)
        return real

    def _refusal(self, why: str, roots: Sequence[Path], verb: str) -> RefusedError:
        places = ["the project" if root == self.project else self.shown(root) for root in roots]
        if not places:
            return RefusedError(f"{why} No folder is writable: give the text in your answer.")
        return RefusedError(f"{why} You may {verb} other files in: {', '.join(places)}.")

    def shown(self, path: str | Path) -> str:
        """The path as a person would write it: relative, if it is in the project."""
        named = self._named(path)
        return str(named.relative_to(self.project) if named.is_relative_to(self.project) else named)
