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


def deny_rules(files: FileScope) -> list[str]:
    globs = [glob for pattern in files.denied.patterns for glob in _spellings(pattern, files)]
    globs += [f"{_absolute(root)}/**/.env.*" for root in files.readable[1:]]
    globs += [
        f"{_absolute(root)}/**/.agentkit" for root in files.readable[1:] if root != files.run_files
    ]
    globs += [f"{_absolute(files.project)}/*/**/.agentkit", *_all_but_run_files(files.run_files)]
    # Only a rule that is relative to the project can have exceptions.
    globs += [".env.*", *(f"!.env*.{ending}" for ending in ENV_TEMPLATES)]
    return [f"Read({_in_rule(glob)})" for glob in dict.fromkeys(globs)]


def _all_but_run_files(run_files: Path) -> Iterator[str]:
    """The rest of `.agentkit/`. A search ignores `!` exceptions, so the siblings are spelt out."""
    for kept in (run_files, *run_files.parents[:2]):
        for index, character in enumerate(kept.name):
            others = _NAME_CHARACTERS.replace(character, "")
            yield f"{_absolute(kept.parent)}/{kept.name[:index]}[{others}]*"
        yield f"{_absolute(kept)}?*"


def _absolute(path: Path) -> str:
    # With one leading slash, or an unescaped bracket, a rule silently matches nothing.
    return "/" + re.sub(r"[\\*?]", r"\\\g<0>", str(path).rstrip("/")).replace("[", "[[]")


def _widened(glob: str) -> str:
    """The engine reads `[!a]` as two characters. Matching any one is on the safe side."""
    return re.sub(r"(?<!\\)\[[!^]\]?[^\]]*\]", "?", glob).replace("\\[", "[[]")


def _spellings(pattern: Pattern, files: FileScope) -> Iterator[str]:
    """A search compares bytes, and an accent can be stored in two ways."""
    root = next((r for r in files.readable if pattern.base.is_relative_to(r)), pattern.base)
    glob = f"{_absolute(pattern.base)}/{_widened(pattern.glob)}".removesuffix("/")
    below = glob.removeprefix(_absolute(root))
    yield glob
    yield from (_absolute(root) + unicodedata.normalize(form, below) for form in ("NFC", "NFD"))


def _in_rule(glob: str) -> str:
    return re.sub(r"[\\()]", r"\\\g<0>", glob)
