"""What a run changed, as a patch in git's format."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from agentkit.errors import UsageError
from agentkit.project.files.hunks import hunks
from agentkit.runs.undo.turns import Change, Reason, Turn, describe_left_out, recorded_turns
from agentkit.runs.undo.versions import Version, hold_the_same

_NO_FINAL_BREAK = "\n\\ No newline at end of file"


def patch_of(run_folder: Path, number: int | None) -> str:
    """The changes that still stand, or those of one turn. Comments name what is left out."""
    turns = recorded_turns(run_folder)
    if number is None:
        turns = [turn for turn in turns if not turn.is_undone]
    else:
        turns = [_numbered(turns, number)]
    left_out: dict[str, Reason] = {}
    for turn in turns:
        left_out |= turn.left_out()
    lines = [f"# {_quoted_if_odd(sentence)}" for sentence in describe_left_out(left_out)]
    for change in _joined(turns):
        lines += _describe(change)
    return "".join(f"{line}\n" for line in lines)


def _numbered(turns: list[Turn], number: int) -> Turn:
    """One of the turns that changed files: 1 is the first, and -1 the latest."""
    changing = [turn for turn in turns if turn.changes()]
    if not 0 < abs(number) <= len(changing):
        raise UsageError(f"There is no turn {number}. Turns that changed files: {len(changing)}.")
    return changing[number - 1 if number > 0 else number]


def _joined(turns: list[Turn]) -> Iterator[Change]:
    """One change for each path, or several where a person's came between the agent's."""
    by_path: dict[str, list[Change]] = {}
    for turn in turns:
        for change in turn.changes():
            earlier = by_path.setdefault(change.path, [])
            if earlier and hold_the_same(earlier[-1].after, change.before):
                change = Change(change.path, earlier.pop().before, change.after)
            earlier.append(change)
    for path in sorted(by_path):
        yield from (change for change in by_path[path] if not change.is_empty)


def _describe(change: Change) -> Iterator[str]:
    """A patch has no folders, and shows a file that became a link as one gone and one new."""
    before = _unless_folder(change.before)
    after = _unless_folder(change.after)
    if before and after and before.kind != after.kind:
        yield from _file_patch(change.path, before, None)
        yield from _file_patch(change.path, None, after)
    elif before or after:
        yield from _file_patch(change.path, before, after)


def _unless_folder(version: Version | None) -> Version | None:
    return None if version and version.kind == "folder" else version


def _file_patch(path: str, before: Version | None, after: Version | None) -> Iterator[str]:
    old_name = _quoted_if_odd(f"a/{path.lstrip('/')}")
    new_name = _quoted_if_odd(f"b/{path.lstrip('/')}")
    yield f"diff --git {old_name} {new_name}"
    yield from _mode_lines(before, after)
    old_name = old_name if before else "/dev/null"
    new_name = new_name if after else "/dev/null"
    old_text = before.masked() if before else ""
    new_text = after.masked() if after else ""
    if after and after.pieces is None:
        yield f"Files {old_name} and {new_name} differ. No copy of the second was kept."
    elif old_text == new_text:
        return
    elif "\0" in old_text or "\0" in new_text:
        yield f"Binary files {old_name} and {new_name} differ"
    else:
        ending = "\t" if " " in path else ""  # It tells `patch` where the name ends.
        yield f"--- {old_name}{ending}"
        yield f"+++ {new_name}{ending}"
        yield from hunks(_lines(old_text), _lines(new_text))


def _mode_lines(before: Version | None, after: Version | None) -> Iterator[str]:
    if before and after:
        if after.mode is not None and _git_mode(before) != _git_mode(after):
            yield f"old mode {_git_mode(before)}"
            yield f"new mode {_git_mode(after)}"
    elif after:
        yield f"new file mode {_git_mode(after)}"
    elif before:
        yield f"deleted file mode {_git_mode(before)}"


def _git_mode(version: Version) -> str:
    if version.kind == "link":
        return "120000"
    return "100755" if (version.mode or 0) & 0o100 else "100644"


def _lines(text: str) -> list[str]:
    *lines, unfinished = text.split("\n")
    if unfinished:
        lines.append(unfinished + _NO_FINAL_BREAK)
    return lines


def _quoted_if_odd(name: str) -> str:
    """As git quotes a name, so that none can pass for a line of the patch."""
    if name.isprintable() and not re.search(r'["\\]', name):
        return name
    escaped = re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%03o" % byte[0][0], os.fsencode(name))
    return f'"{escaped.decode()}"'
