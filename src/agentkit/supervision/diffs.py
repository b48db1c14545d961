"""Unified diffs of a file: of what a call would do to it, and of what it did."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentkit.project.files.hunks import hunks
from agentkit.project.secrets.scrub import Scrubber

_MAX_FILE_BYTES = 8 * 2**20


def text_of(path: Path | None, scrub: Scrubber) -> str | None:
    """A file's scrubbed text: empty if there is no such file, and None if it is too large."""
    if path is None or not path.is_file():
        return ""
    if path.stat().st_size > _MAX_FILE_BYTES:
        return None
    return scrub(path.read_text(encoding="utf-8", errors="replace"))


def diff_of_edit(text: str | None, arguments: Mapping[str, Any]) -> str:
    """What the Edit tool would do to a text. If that is not certain, its two strings compared."""
    old = arguments["old_string"]
    new = arguments["new_string"]
    if not (text and old and old in text):
        return diff(old, new)
    if text.count(old) > 1 and not arguments.get("replace_all"):
        return diff(old, new)
    return diff(text, text.replace(old, new))


def diff(old: str, new: str) -> str:
    """The hunks that turn one text into another, with no file names above them."""
    before = lines_of(old)
    after = lines_of(new)
    # A final line break is shown, as an empty last line, only if it comes or goes.
    if not any(before[-1:] + after[-1:]):
        before = before[:-1]
        after = after[:-1]
    return diff_of_lines(before, after)


def lines_of(text: str) -> list[str]:
    return text.split("\n") if text else []


def diff_of_lines(before: list[str], after: list[str]) -> str:
    return "\n".join(hunks(before, after))
