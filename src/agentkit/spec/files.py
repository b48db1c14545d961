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
        # Any `.agentkit` folder is denied, except for this run's own files inside one.
        below_run_files = f"{text}/".removeprefix(f"{self.run_files}/")
        if "/.agentkit/" in f"/{below_run_files}".lower():
            return True
        if "/.env." in text.lower() and self._is_env_file(text):
            return True
        return text in self.denied

    def is_read_only(self, path: str | Path) -> bool:
        """Whether a path stays as it is even inside a writable folder."""
        text = self._absolute(path)
        return "/.git/" in f"{text}/".lower() or text in self.read_only

    def _absolute(self, path: str | Path) -> str:
        """`_named` as text, with a fast path because Bash's survey asks about every file."""
        text = str(path)
        if text.startswith("/") and "/." not in text and "//" not in text:
            return text
        return str(self._named(text))

    def _is_env_file(self, path: str) -> bool:
        """Whether a path is, or is inside, a `.env.*` that is not a template."""
        for part in self._below_root(path).lower().split("/"):
            ending = part.rpartition(".")[2]
            if part.startswith(".env.") and ending not in ENV_TEMPLATES:
                return True
        return False

    def _below_root(self, path: str) -> str:
        """The part of a path below the outermost readable folder that holds it, if one does."""
        roots = []
        for root in self.readable:
            if path.startswith(f"{root}/"):
                roots.append(str(root))
        outermost = min(roots, key=len, default="")
        return path.removeprefix(outermost)

    def _expanded(self, path: str | Path) -> Path:
        """The path made absolute: `~` is the home folder, and a relative path the project's."""
        given = Path(path)
        if given.parts[:1] == ("~",):
            return self.home.joinpath(*given.parts[1:])
        return self.project / given

    def _named(self, path: str | Path) -> Path:
        """The path made absolute and normalised, with links left as they are."""
        return Path(os.path.normpath(self._expanded(path)))

    def _within(self, path: str | Path, roots: Sequence[Path], verb: str) -> Path:
        """The real path. Raises `RefusedError` if it is denied, or outside all of the roots."""
        if "\0" in str(path):
            raise RefusedError("A path cannot hold a NUL character.")
        real = Path(os.path.realpath(self._expanded(path)))
        if self.is_denied(real) or self.is_denied(self._named(path)):
            raise self._refusal(f"{path} is a denied path, closed to every tool.", roots, verb)
        if not any(real.is_relative_to(root) for root in roots):
            raise self._refusal(f"{path} is outside the folders that you may {verb}.", roots, verb)
        return real

    def _refusal(self, why: str, roots: Sequence[Path], verb: str) -> RefusedError:
        """An error that also tells the model which folders it may use instead."""
        if not roots:
            return RefusedError(f"{why} No folder is writable: give the text in your answer.")
        places = []
        for root in roots:
            if root == self.project:
                places.append("the project")
            else:
                places.append(self.shown(root))
        return RefusedError(f"{why} You may {verb} other files in: {', '.join(places)}.")

    def shown(self, path: str | Path) -> str:
        """The path as a person would write it: relative, if it is in the project."""
        named = self._named(path)
        if named.is_relative_to(self.project):
            return str(named.relative_to(self.project))
        return str(named)
