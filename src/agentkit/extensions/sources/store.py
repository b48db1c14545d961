"""Storing source files unchanged, with a manifest. None is ever overwritten or deleted."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

from filelock import FileLock

from agentkit import ToolError, UsageError
from agentkit.extending import read_json, write_atomically, write_json

FORMAT = 1
MANIFEST = "manifest.json"
MAX_BYTES = 50 * 2**20


@dataclass
class Source:
    """One entry in the manifest."""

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


class SourceStore:
    """The sources folder and its manifest. Safe between processes."""

    def __init__(self, root: Path, may_use: Callable[[Path], bool]) -> None:
        self.root = root
        self._may_use = may_use

    def scan(self) -> list[Source]:
        """The manifest's sources, and the files that a person has copied in. Nothing is written."""
        sources = self._read_manifest()
        known = {source.name for source in _not_retired(sources)}
        for file in sorted(self.root.rglob("*")):
            name = file.relative_to(self.root).as_posix()
            is_hidden = name.startswith(".") or "/." in name
            if name == MANIFEST or name in known or is_hidden:
                continue
            if file.is_file() and self._may_use(file):
                sources.append(
                    Source(name, digest(file), file.stat().st_size, "copied in", str(date.today()))
                )
        return sources

    @contextmanager
    def editing(self) -> Iterator[list[Source]]:
        """Lock and scan the folder, and save the list as the manifest unless the block raises."""
        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / ".lock"):
            sources = self.scan()
            yield sources
            entries = [asdict(source) for source in sources]
            write_json(self.root / MANIFEST, {"sources": entries}, FORMAT)

    def add(
        self,
        content: bytes,
        name: str,
        origin: str,
        *,
        replaces: str | None = None,
        text_of: str | None = None,
    ) -> Source:
        """Store content under a free name. If it is already stored, return that source.

        Content from a URL replaces the last download from that URL, unless `replaces` is given.
        """
        if len(content) > MAX_BYTES:
            raise ToolError("A source can be at most 50 MiB.")
        sha256 = hashlib.sha256(content).hexdigest()
        with self.editing() as sources:
            present = [source for source in sources if self._is_present(source)]
            for source in present:
                if source.sha256 == sha256 and digest(self.root / source.name) == sha256:
                    return source
            if replaces is None and origin.startswith(("http://", "https://")):
                replaces = _last_download(present, origin, is_text_copy=bool(text_of))
            name = self._free_name(name, sources)
            write_atomically(self.root / name, content, mode=0o644)
            added = Source(name, sha256, len(content), origin, str(date.today()), replaces, text_of)
            sources.append(added)
            return added

    def retire(self, name: str, reason: str) -> None:
        """Move a source, and any markdown copy of it, to .retired/."""
        with self.editing() as sources:
            active = _not_retired(sources)
            matching = [source for source in active if name in (source.name, source.text_of)]
            if not matching:
                raise ToolError(f"{name} is not a source. See list_sources.")
            for source in matching:
                self._move_to_retired(source)
                source.retired = reason or "retired"

    def _read_manifest(self) -> list[Source]:
        path = self.root / MANIFEST
        if not path.exists():
            return []
        try:
            return [Source(**entry) for entry in read_json(path, FORMAT)["sources"]]
        except UsageError as error:
            raise ToolError(str(error)) from None
        except (KeyError, TypeError):
            raise ToolError(f"{path} is damaged. Restore it.") from None

    def _is_present(self, source: Source) -> bool:
        return not source.retired and (self.root / source.name).is_file()

    def _move_to_retired(self, source: Source) -> None:
        path = self.root / source.name
        target = self.root / ".retired" / source.sha256[:12] / Path(source.name).name
        for place in (target, path.parent):
            if not place.resolve().is_relative_to(self.root):
                raise ToolError(f"{source.name} leads out of the sources folder.")
        if path.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)

    def _free_name(self, wanted: str, sources: list[Source]) -> str:
        """A safe file name like `wanted`, with a number added if that is taken."""
        taken = {source.name.lower() for source in sources} | {MANIFEST}
        safe = Path(re.sub(r"[^\w.-]+", "-", wanted).strip(".-") or "source")
        stem = safe.stem[:60]
        suffix = safe.suffix[:10]
        name = f"{stem}{suffix}"
        number = 1
        while name.lower() in taken or (self.root / name).exists():
            number += 1
            name = f"{stem}-{number}{suffix}"
        if not self._may_use(self.root / name):
            raise ToolError(f"{name} would be a denied path. Choose another name.")
        return name


def _not_retired(sources: list[Source]) -> list[Source]:
    return [source for source in sources if not source.retired]


def _last_download(sources: list[Source], url: str, *, is_text_copy: bool) -> str | None:
    """The name of the newest source from a URL: either the original or its markdown copy."""
    for source in reversed(sources):
        if source.origin == url and bool(source.text_of) == is_text_copy:
            return source.name
    return None


def digest(path: Path) -> str:
    """A file's SHA-256, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
