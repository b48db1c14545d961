"""Originals, kept as obtained, with a manifest. Nothing here overwrites or deletes one."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date
from itertools import count
from pathlib import Path

from filelock import FileLock

from agentkit import ToolError, UsageError
from agentkit.extending import read_json, write_atomically, write_json

FORMAT = 1
MANIFEST = "manifest.json"
MAX_BYTES = 50 * 2**20


@dataclass
class Source:
    name: str
    """Its path in the sources folder."""
    sha256: str
    size: int
    origin: str
    added: str
    replaces: str | None = None
    text_of: str | None = None
    """For a markdown copy of a page: that page."""
    retired: str | None = None
    """Why it was moved to .retired/."""


class Shelf:
    def __init__(self, root: Path, may_use: Callable[[Path], bool]) -> None:
        self.root, self._may_use = root, may_use

    def survey(self) -> list[Source]:
        """What the manifest holds, and what a person has copied in since. Nothing is written."""
        path = self.root / MANIFEST
        try:
            known = (
                [Source(**s) for s in read_json(path, FORMAT)["sources"]] if path.exists() else []
            )
        except (UsageError, KeyError, TypeError) as error:
            why = error if isinstance(error, UsageError) else f"{path} is damaged. Restore it."
            raise ToolError(str(why)) from None
        names = {MANIFEST, *(source.name for source in known if not source.retired)}
        for file in sorted(self.root.rglob("*")):
            name = file.relative_to(self.root).as_posix()
            if (
                name not in names
                and "/." not in f"/{name}"
                and file.is_file()
                and self._may_use(file)
            ):
                known.append(
                    Source(name, digest(file), file.stat().st_size, "copied in", str(date.today()))
                )
        return known

    @contextmanager
    def changing(self) -> Iterator[list[Source]]:
        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / ".lock"):
            sources = self.survey()
            yield sources
            write_json(self.root / MANIFEST, {"sources": [asdict(s) for s in sources]}, FORMAT)

    def add(
        self,
        content: bytes,
        name: str,
        origin: str,
        *,
        replaces: str | None = None,
        text_of: str | None = None,
    ) -> Source:
        if len(content) > MAX_BYTES:
            raise ToolError("A source can be at most 50 MiB.")
        sha256 = hashlib.sha256(content).hexdigest()
        with self.changing() as sources:
            present = [s for s in sources if not s.retired and (self.root / s.name).is_file()]
            if same := next(
                (s for s in present if s.sha256 == sha256 == digest(self.root / s.name)), None
            ):
                return same
            if replaces is None and origin.startswith(("http://", "https://")):
                earlier = (
                    s.name
                    for s in reversed(present)
                    if s.origin == origin and bool(s.text_of) == bool(text_of)
                )
                replaces = next(earlier, None)
            name = self._free_name(name, {source.name.lower() for source in sources})
            write_atomically(self.root / name, content, mode=0o644)
            sources.append(
                Source(name, sha256, len(content), origin, str(date.today()), replaces, text_of)
            )
            return sources[-1]

    def retire(self, name: str, reason: str) -> None:
        with self.changing() as sources:
            found = [s for s in sources if not s.retired and name in (s.name, s.text_of)]
            if not found:
                raise ToolError(f"{name} is not a source. See list_sources.")
            for source in found:
                aside = self.root / ".retired" / source.sha256[:12] / Path(source.name).name
                path = self.root / source.name
                if not all(p.resolve().is_relative_to(self.root) for p in (aside, path.parent)):
                    raise ToolError(f"{source.name} leads out of the sources folder.")
                if path.exists():
                    aside.parent.mkdir(parents=True, exist_ok=True)
                    path.rename(aside)
                source.retired = reason or "retired"

    def _free_name(self, wanted: str, taken: set[str]) -> str:
        plain = Path(re.sub(r"[^\w.-]+", "-", wanted).strip(".-") or "source")
        stem, suffix = plain.stem[:60], plain.suffix[:10]
        names = (f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in count(1))
        name = next(
            n for n in names if n.lower() not in {*taken, MANIFEST} and not (self.root / n).exists()
        )
        if not self._may_use(self.root / name):
            raise ToolError(f"{name} would be a denied path. Choose another name.")
        return name


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
