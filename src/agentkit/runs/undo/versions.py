"""One state of a file, link or folder: as it is on disk, and as a run keeps it."""

import base64
import hashlib
import io
import os
import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from agentkit.project.secrets.scrub import Scrubber, forms
from agentkit.spec.config import mask

Kind = Literal["file", "link", "folder", "special"]

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


class Snapshot(NamedTuple):
    """What was at a path. It may hold secrets, so it is never stored as it is."""

    kind: Kind
    mode: int = 0
    content: bytes = b""
    """A file's bytes, or a link's target."""


class TooLargeError(Exception):
    """A file is over the size that the caller would copy."""


def take_snapshot(path: Path | str, max_bytes: int) -> Snapshot | None:
    """What is at a path now, if anything. A link is not followed."""
    try:
        facts = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    mode = stat.S_IMODE(facts.st_mode)
    if stat.S_ISLNK(facts.st_mode):
        return Snapshot("link", content=os.readlink(os.fsencode(path)))  # noqa: PTH115
    if stat.S_ISDIR(facts.st_mode):
        return Snapshot("folder", mode)
    if not stat.S_ISREG(facts.st_mode):
        return Snapshot("special")
    if facts.st_size > max_bytes:
        raise TooLargeError
    # It may just have become a link to a denied file, or a pipe that would never open.
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    with io.FileIO(descriptor) as file:
        return Snapshot("file", mode, file.readall())


@dataclass(frozen=True)
class Version:
    """A snapshot with its secrets taken out."""

    kind: Kind
    mode: int | None
    digest: str
    """Of the real content."""
    pieces: list[Any] | None = None
    """Text, bytes in base64, and for each secret its name and form. None if no copy was kept."""

    @classmethod
    def of(cls, snapshot: Snapshot, scrubber: Scrubber) -> Self:
        pieces: list[Any] = []
        for text, is_match in scrubber.split(snapshot.content.decode(errors="surrogateescape")):
            if is_match and text in scrubber.origins:
                pieces.append(scrubber.origins[text])
            elif _NOT_TEXT.search(text):  # As JSON text it would be four times as long.
                raw = text.encode(errors="surrogateescape")
                pieces.append({"base64": base64.b64encode(raw).decode()})
            else:
                pieces.append(text)
        return cls(snapshot.kind, snapshot.mode, _digest(snapshot.content), pieces)

    @classmethod
    def on_disk(cls, path: Path) -> Self | None:
        """What is at a path now, however large, with no copy of it."""
        try:
            snapshot = take_snapshot(path, max_bytes=0)
        except TooLargeError:
            return cls("file", stat.S_IMODE(path.lstat().st_mode), fingerprint(path) or "")
        if snapshot is None:
            return None
        return cls(snapshot.kind, snapshot.mode, _digest(snapshot.content))

    def masked(self) -> str:
        """The text, with a mask for each secret."""
        texts = []
        for piece in self.pieces or ():
            texts.append(mask(piece[0]) if isinstance(piece, list | tuple) else _as_text(piece))
        return "".join(texts)

    def content(self, secrets: Mapping[str, str]) -> bytes | None:
        """The real content. None if one of its secrets has another value now."""
        texts = []
        for piece in self.pieces or ():
            if isinstance(piece, list | tuple):
                name, form = piece
                texts.append(dict(forms(secrets.get(name, ""))).get(form, ""))
            else:
                texts.append(_as_text(piece))
        content = "".join(texts).encode(errors="surrogateescape")
        return content if _digest(content) == self.digest else None


def hold_the_same(one: Version | None, other: Version | None) -> bool:
    """Whether two versions differ in their modes at most. None stands for no such path."""
    if one is None or other is None:
        return one is other
    return one.kind == other.kind and one.digest == other.digest


def are_alike(one: Version | None, other: Version | None) -> bool:
    """Whether they hold the same, and have the same mode too, as far as that is known."""
    if not hold_the_same(one, other):
        return False
    if one and other and None not in (one.mode, other.mode):
        return one.mode == other.mode
    return True


def fingerprint(path: Path) -> str | None:
    """A hash of the file's bytes. None if there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _as_text(piece: str | dict[str, str]) -> str:
    if isinstance(piece, str):
        return piece
    return base64.b64decode(piece["base64"]).decode(errors="surrogateescape")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
