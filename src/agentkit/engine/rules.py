"""The file scope as the engine's own deny rules.

The gate sees only the folder that Grep or Glob starts in. These rules filter what they find.
"""

import re
import string
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from agentkit.spec.files import ENV_TEMPLATES, FileScope
from agentkit.spec.patterns import Pattern

_NAME_CHARACTERS = f"{string.digits}{string.ascii_lowercase}._-"


def deny_rules(files: FileScope, id_pattern: str | None = None) -> list[str]:
    """A `Read(...)` rule for each denied pattern, for `.env` files, and for `.agentkit/`.

    With `id_pattern`, the run's own files are those of the run whose id matches it.
    """
    globs: list[str] = []
    for pattern in files.denied.patterns:
        globs.extend(_spellings(pattern, files))
    other_roots = files.readable[1:]  # The first is the project.
    for root in other_roots:
        globs.append(f"{_absolute(root)}/**/.env.*")
    for root in other_roots:
        if root != files.run_files:
            globs.append(f"{_absolute(root)}/**/.agentkit")
    globs.append(f"{_absolute(files.project)}/*/**/.agentkit")
    globs.extend(_all_but_run_files(files.run_files, id_pattern))
    # Only a rule that is relative to the project can have exceptions.
    globs.append(".env.*")
    for ending in ENV_TEMPLATES:
        globs.append(f"!.env*.{ending}")
    return [f"Read({_in_rule(glob)})" for glob in dict.fromkeys(globs)]


def _all_but_run_files(run_files: Path, id_pattern: str | None) -> Iterator[str]:
    """Globs for everything in `.agentkit/` but this run's files.

    A search ignores `!` exceptions, so the siblings of each folder on the way are spelt out: the
    names that differ from it at some character, and those that are longer.
    """
    run = run_files.parent
    parent = _absolute(run.parent.parent)
    for kept in (run.parent.name, id_pattern or run.name, run_files.name):
        for index, character in enumerate(kept):
            if character != "?":
                others = _NAME_CHARACTERS.replace(character, "")
                yield f"{parent}/{kept[:index]}[{others}]*"
        parent = f"{parent}/{kept}"
        yield f"{parent}?*"


def _absolute(path: Path) -> str:
    """A path as the start of an absolute rule: with two leading slashes, and wildcards escaped.

    With one leading slash, or an unescaped bracket, a rule silently matches nothing.
    """
    escaped = re.sub(r"[\\*?]", r"\\\g<0>", str(path).rstrip("/"))
    return "/" + escaped.replace("[", "[[]")


def _widened(glob: str) -> str:
    """Replace each negated class, such as `[!a]`, with `?`.

    The engine reads `[!a]` as two characters. Matching any one is on the safe side.
    """
    return re.sub(r"(?<!\\)\[[!^]\]?[^\]]*\]", "?", glob).replace("\\[", "[[]")


def _spellings(pattern: Pattern, files: FileScope) -> Iterator[str]:
    """A pattern's glob as written, and in both Unicode normal forms below its root.

    A search compares bytes, and an accent can be stored in two ways.
    """
    root = _absolute(_readable_root(pattern.base, files))
    glob = f"{_absolute(pattern.base)}/{_widened(pattern.glob)}".removesuffix("/")
    below = glob.removeprefix(root)
    yield glob
    yield root + unicodedata.normalize("NFC", below)
    yield root + unicodedata.normalize("NFD", below)


def _readable_root(path: Path, files: FileScope) -> Path:
    """The first readable folder that holds `path`, or `path` itself if none does."""
    for root in files.readable:
        if path.is_relative_to(root):
            return root
    return path


def _in_rule(glob: str) -> str:
    """Escape the characters that are special between a rule's parentheses."""
    return re.sub(r"[\\()]", r"\\\g<0>", glob)
