"""Leaving denied files out of a diff that is piped in. All other text passes as it is."""

import os
import re

from agentkit.project.files.workspace import nearest_with
from agentkit.spec.files import FileScope

_PLACEHOLDER = "(The change to a denied file was left out here.)\n"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_GIT_HEADER = re.compile(r"diff --(?:git|cc|combined) (.*)")
_MOVE = re.compile(r"(?:rename|copy) (?:from|to) (.*)")
_HEADER_LINE = re.compile(
    r"(index|old|new|deleted|mode|(dis)?similarity|rename|copy|Binary|---|\+\+\+) "
)
_ESCAPE = re.compile(rb'\\(?:[0-3][0-7]{2}|[abfnrtv"\\])')
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_BY_WORDS = re.compile(r"\x1b\[|\[-|\{\+|\n~")
_NEXT_PART = re.compile(r"diff --|(?:commit|From) [0-9a-f]{7}")


def without_denied_files(text: str, files: FileScope) -> tuple[str, list[str]]:
    """The text less the changes to denied files, and the names of those."""
    if "diff --" not in text and "+++ " not in text:
        return text, []
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    plain = [_COLOUR.sub("", line).rstrip("\r\n") for line in lines]
    # A diff's paths start at the project, or at the root of the repository that it is in.
    roots = {files.project, nearest_with(".git", files.project) or files.project}
    kept = []
    left_out = []
    start = 0
    while start < len(lines):
        names, body = _read_header(plain, start)
        end = _end_of_hunks(plain, body) if names else start + 1
        denied = [name for name in names if any(files.is_denied(root / name) for root in roots)]
        if denied:
            if _BY_WORDS.search("".join(lines[body:end])):  # Its lines do not add up.
                end = _next_part(plain, body)
            kept.append(_PLACEHOLDER)
            left_out.append(min(denied, key=len))
        else:
            kept += lines[start:end]
        start = end
    return "".join(kept), list(dict.fromkeys(left_out))


def _read_header(lines: list[str], start: int) -> tuple[list[str], int]:
    """Every path that a file's header may stand for, and where it ends. No paths if it is none."""
    git_header = _GIT_HEADER.match(lines[start])
    if not git_header:
        if [line[:4] for line in lines[start : start + 3]] != ["--- ", "+++ ", "@@ -"]:
            return [], start
        return _names_in_markers(lines[start : start + 2]), start + 2
    end = start + 1
    while end < len(lines) and _HEADER_LINE.match(lines[end]):
        end += 1
    header = lines[start:end]
    moved = [_unquoted(match[1]) for match in map(_MOVE.match, header) if match]
    names = moved or _name_given_twice(git_header[1]) or _names_in_markers(header)
    return names or [_unquoted(git_header[1])], end  # A merge's header names its file once.


def _name_given_twice(both: str) -> list[str]:
    """That of a file which was not moved, with or without a prefix such as `a/`."""
    middle = len(both) // 2
    old = _unquoted(both[:middle])
    new = _unquoted(both[middle + 1 :])
    if old != new:
        old = old.partition("/")[2]
        new = new.partition("/")[2]
    return [old] if old and old == new and both[middle] == " " else []


def _names_in_markers(header: list[str]) -> list[str]:
    """The first folder of each may be a prefix such as `old/`, or the project's own."""
    names = []
    for line in header:
        if line.startswith(("--- ", "+++ ")):
            name = _unquoted(line[4:].partition("\t")[0])
            names += [name, name.partition("/")[2] or name]
    return names


def _unquoted(name: str) -> str:
    if not (name.startswith('"') and name.endswith('"')):
        return name
    return os.fsdecode(_ESCAPE.sub(_unescaped, name[1:-1].encode(errors="replace")))


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return escape[0].decode("unicode_escape").encode("latin-1")


def _end_of_hunks(lines: list[str], start: int) -> int:
    """Where one file's part ends. If it cannot be counted out, that is where the next begins."""
    old_left = 0
    new_left = 0
    for number in range(start, len(lines)):
        line = lines[number]
        if hunk := _HUNK.match(line):
            old_left = int(hunk[1] or 1)
            new_left = int(hunk[2] or 1)
        elif line.startswith(("@@@", "GIT binary patch")):
            return _next_part(lines, number)
        elif old_left <= 0 and new_left <= 0 and not line.startswith("\\"):
            return number
        elif line[:1] in ("", " ", "-", "+"):
            if not line.startswith("+"):
                old_left -= 1
            if not line.startswith("-"):
                new_left -= 1
        elif not line.startswith("\\"):  # As with --word-diff.
            return _next_part(lines, number)
    return len(lines)


def _next_part(lines: list[str], start: int) -> int:
    for number in range(start, len(lines)):
        if _NEXT_PART.match(lines[number]):
            return number
    return len(lines)
