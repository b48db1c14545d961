"""Paths named in gitignore syntax."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path


@dataclass(frozen=True)
class Pattern:
    """Whatever `glob` matches below `base`, with its contents. An empty glob is `base` itself."""

    base: Path
    glob: str = ""


class PatternSet:
    """Matches absolute paths, blind to case and Unicode form because some disks are."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self.patterns = tuple(dict.fromkeys(patterns))
        self._whole = tuple(_folder_key(p.base) for p in self.patterns if not p.glob)
        self._globs = [
            (_folder_key(p.base), _compile(_fold(p.glob))) for p in self.patterns if p.glob
        ]

    def __contains__(self, path: Path | str) -> bool:
        key = _folder_key(path)
        return key.startswith(self._whole) or any(
            key.startswith(base) and regex.search(key[len(base) : -1])
            for base, regex in self._globs
        )


def check_pattern(text: str) -> str:
    """Return a pattern as given, or raise ValueError if it would not do what it seems to."""
    if not text.strip() or text.startswith("#") or re.search(r"[\0\r\n]", text):
        raise ValueError(f"{text!r} names no path. Write one pattern in each string")
    if text.startswith("!"):
        raise ValueError(f"'{text}' would lift a denial, and denials only add up. Remove it")
    if re.search(r"\\[\w.]|\\$", text):
        raise ValueError(f"'{text}' has a backslash between folders. Use / on every system")
    try:
        _compile(text.strip().strip("/") or "**")
    except (ValueError, re.error):
        raise ValueError(f"'{text}' is not a valid pattern. Write a literal [ as \\[") from None
    return text


def parse(text: str, roots: Sequence[Path], home: Path) -> Iterator[Pattern]:
    """What a line of gitignore syntax stands for. The first root is the project."""
    body = text.strip().rstrip("/")
    if body == "~" or body.startswith("~/"):
        yield from _anchor(home, body[2:])
    elif body and "/" not in body and body not in (".", ".."):
        yield from (Pattern(root, f"**/{body}") for root in roots)
        if (roots[0] / body).is_symlink():
            yield from exactly(roots[0] / body)
    elif body.startswith("**/"):
        yield from (Pattern(root, body) for root in roots)
    else:
        yield from _anchor(roots[0], body)
        if body.startswith("/"):  # The project's root in gitignore, the disk's anywhere else.
            yield from _anchor(Path("/"), body)


def exactly(path: Path) -> set[Pattern]:
    """One file or folder, under its own name and, if it is a link, its target's."""
    return {Pattern(Path(os.path.normpath(path))), Pattern(Path(os.path.realpath(path)))}


def _anchor(base: Path, body: str) -> Iterator[Pattern]:
    parts = [part for part in body.split("/") if part]
    plain = list(takewhile(lambda part: not re.search(r"[*?\[\\]", part), parts))
    for place in exactly(base.joinpath(*plain)):
        yield Pattern(place.base, "/".join(parts[len(plain) :]))


def _compile(glob: str) -> re.Pattern[str]:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # Slow, and seldom needed.

    regex, _ = GitIgnoreSpecPattern.pattern_to_regex(f"/{glob}")
    if regex is None:
        raise ValueError(glob)
    return re.compile(regex, re.DOTALL)


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def _folder_key(path: Path | str) -> str:
    return _fold(str(path)).rstrip("/") + "/"
