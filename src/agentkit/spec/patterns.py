"""Paths named in gitignore syntax."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from pathlib import Path


@dataclass(frozen=True)
class Pattern:
    """Whatever `glob` matches below `base`, with its contents. An empty glob is `base` itself."""

    base: Path
    glob: str = ""


class PatternSet:
    """Matches absolute paths. It ignores case and Unicode form, because some disks do."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self.patterns = tuple(dict.fromkeys(patterns))
        prefixes = []
        self._globs: list[tuple[str, str, str]] = []
        """Most are never compiled, since no path holds their plain part."""
        self._globs_with_class: list[tuple[str, re.Pattern[str]]] = []
        """A class changes its meaning if it is folded, so these are held against the real name."""
        for pattern in self.patterns:
            base = _folder_key(pattern.base)
            if "[" in pattern.glob:
                glob = unicodedata.normalize("NFC", pattern.glob)
                self._globs_with_class.append((base, _compile(glob)))
                self._globs_with_class.append((base, _compile(glob, re.IGNORECASE)))
            elif pattern.glob:
                glob = _fold(pattern.glob)
                self._globs.append((base, _plain_part(glob), glob))
            else:
                prefixes.append(base)
        self._prefixes = tuple(prefixes)

    def __contains__(self, path: Path | str) -> bool:
        key = _folder_key(path)
        if key.startswith(self._prefixes):
            return True
        for base, plain_part, glob in self._globs:
            if plain_part in key and key.startswith(base):
                relative = key[len(base) : -1]
                if _compile(glob).search(relative):
                    return True
        for base, regex in self._globs_with_class:
            if key.startswith(base) and regex.search(_below(base, path)):
                return True
        return False


def check_pattern(text: str) -> str:
    """Return a pattern as given, or raise ValueError if it would not do what it seems to."""
    if not text.strip() or text.startswith("#") or re.search(r"[\0\r\n]", text):
        raise ValueError(f"{text!r} names no path. Write one pattern in each string")
    if text.startswith("!"):
        raise ValueError(f"'{text}' would lift a denial, and denials only add up. Remove it")
    if re.search(r"\\[\w.]|\\$", text):
        raise ValueError(f"'{text}' has a backslash between folders. Use / on every system")
    if re.search(r"\[:[a-z]+:\]", text):
        raise ValueError(f"'{text}' has a named class. List its characters, as in [0-9]")
    try:
        _compile(text.strip().strip("/") or "**")
    except (ValueError, re.error):
        raise ValueError(f"'{text}' is not a valid pattern. Write a literal [ as \\[") from None
    return text


def parse(text: str, roots: Sequence[Path], home: Path) -> Iterator[Pattern]:
    """The patterns that a line of gitignore syntax stands for. The first root is the project."""
    project = roots[0]
    body = text.strip().rstrip("/")
    is_bare_name = "/" not in body and body not in ("", ".", "..")
    if body == "~" or body.startswith("~/"):
        yield from _anchor(home, body[2:])
    elif is_bare_name:
        for root in roots:
            yield Pattern(root, f"**/{body}")
        if (project / body).is_symlink():
            yield from exactly(project / body)
    elif body.startswith("**/"):
        for root in roots:
            yield Pattern(root, body)
    else:
        yield from _anchor(project, body)
        if body.startswith("/"):  # The project's root in gitignore, the disk's anywhere else.
            yield from _anchor(Path("/"), body)


def exactly(path: Path) -> set[Pattern]:
    """One file or folder, under its own name and, if it is a link, its target's."""
    return {Pattern(Path(os.path.normpath(path))), Pattern(Path(os.path.realpath(path)))}


def _anchor(base: Path, body: str) -> Iterator[Pattern]:
    """Patterns for a path below `base`. Links are resolved up to its first wildcard."""
    parts = [part for part in body.split("/") if part]
    literal = list(takewhile(_is_literal, parts))
    glob = "/".join(parts[len(literal) :])
    for start in exactly(base.joinpath(*literal)):
        yield Pattern(start.base, glob)


def _is_literal(part: str) -> bool:
    return not re.search(r"[*?\[\\]", part)


def _plain_part(glob: str) -> str:
    """Text that every match holds. Looking for it is far quicker than trying the pattern."""
    before_any_escape = glob.partition("\\")[0]
    pieces: list[str] = re.split(r"[*?/\s]", before_any_escape)
    return max(pieces, key=len)


@lru_cache(maxsize=4096)
def _compile(glob: str, flags: int = 0) -> re.Pattern[str]:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # Slow, and seldom needed.

    regex, _ = GitIgnoreSpecPattern.pattern_to_regex(f"/{glob}")
    if regex is None:
        raise ValueError(glob)
    return re.compile(regex, re.DOTALL | flags)


def _fold(text: str) -> str:
    """Remove differences of case and Unicode form. A sigma has two lower cases."""
    return unicodedata.normalize("NFC", text).lower().replace("ς", "σ")  # noqa: RUF001


def _folder_key(path: Path | str) -> str:
    """A path folded and ending in a slash, so that `/a/b/` is no prefix of `/a/bc/`."""
    return _fold(str(path)).rstrip("/") + "/"


def _below(base: str, path: Path | str) -> str:
    """The part of a path below a folder's key, in its own case."""
    names = str(path).rstrip("/").split("/")
    return unicodedata.normalize("NFC", "/".join(names[base.count("/") :]))
