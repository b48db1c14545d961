"""Which files and lines a unified diff shows to exist."""

import re

_FILE_HEADER = re.compile(
    r"^--- (?P<old>[^\t\n]+).*\n\+\+\+ (?P<new>[^\t\n]+)"
    # A file with no hunks, such as a binary or a renamed one, has only this.
    r"|^diff --git .* (?P<bare>\"b/.*|b/.*)$",
    re.MULTILINE,
)
_HUNK_HEADER = re.compile(r"^@@+ [-\d, ]+\+(\d{1,9})(?:,(\d{1,9}))? @@", re.MULTILINE)


def last_lines(diff: str) -> dict[str, int]:
    """Each file in a diff, with the last line that it shows of the new version, or 0.

    A name comes with its first folder and without, since that may be a prefix such as `b/`.
    """
    diff = diff.replace("\r\n", "\n")
    headers = list(_FILE_HEADER.finditer(diff))
    ends = [header.start() for header in headers[1:]]
    files: dict[str, int] = {}
    for header, end in zip(headers, [*ends, len(diff)], strict=False):
        last = 0
        for start, length in _HUNK_HEADER.findall(diff, header.end(), end):
            last = max(last, int(start) + int(length or 1) - 1)
        name = header["bare"] or header["new"]
        if name == "/dev/null":
            name = header["old"]
        name = _unquoted(name)
        for spelling in (name, name.partition("/")[2]):
            files[spelling] = max(last, files.get(spelling, 0))
    return files


def _unquoted(name: str) -> str:
    """Undo the C-style quoting that git gives an unusual name."""
    if not name.startswith('"'):
        return name
    escaped = name.strip('"').encode(errors="replace")
    raw = escaped.decode("unicode_escape", errors="replace").encode("latin-1", errors="replace")
    return raw.decode(errors="replace")
