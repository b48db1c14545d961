"""The file scope, applied to the engine's file tools."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentkit.errors import RefusedError
from agentkit.gates.policy import Call, Policy, Verdict, deny
from agentkit.spec.files import FileScope

# Each tool, with the argument that holds its path.
_READS = {"Read": "file_path", "Grep": "path", "Glob": "path"}
WRITES = {"Write": "file_path", "Edit": "file_path", "NotebookEdit": "notebook_path"}
PATH_ARGUMENTS = _READS | WRITES


def file_scope(call: Call, policy: Policy) -> Verdict | None:
    """Refuse a call that would read or write outside the file scope."""
    files = policy.files
    try:
        if call.tool in WRITES:
            for path in _spellings(call.arguments.get(WRITES[call.tool]), files):
                files.for_writing(path)
        elif call.tool in _READS:
            for path in _spellings(call.arguments.get(_READS[call.tool]), files):
                files.for_reading(path)
            if call.tool == "Glob":
                for path in _spellings(_glob_start(call), files):
                    files.for_reading(path)
    except RefusedError as refusal:
        return deny(str(refusal))
    return None


def written_path(call: Call, files: FileScope) -> Path | None:
    """The file that a call to one of the engine's tools changes."""
    if call.tool not in WRITES:
        return None
    return files.for_writing(str(call.arguments[WRITES[call.tool]]))


def with_real_path(call: Call, files: FileScope) -> dict[str, Any]:
    """A call's arguments, in which a file tool's path is the real one, from the project."""
    key = PATH_ARGUMENTS.get(call.tool)
    if key is None:
        return call.arguments
    *_as_written, tidied = _spellings(call.arguments.get(key), files)
    return {**call.arguments, key: files.shown(os.path.realpath(files.project / tidied))}


def _spellings(given: object, files: FileScope) -> Iterator[str]:
    """The path as written, and as the engine tidies it before use. Both must pass."""
    path = str(given or ".")
    yield path
    trimmed = re.sub(r"^[\s\ufeff]+|[\s\ufeff]+$", "", path)
    yield files.shown(unicodedata.normalize("NFC", trimmed))


def _glob_start(call: Call) -> str:
    """The folder where a pattern starts. An absolute one ignores the call's `path`."""
    pattern = str(call.arguments.get("pattern", "")).strip()
    if ".." in re.split(r"[/{},]", pattern):
        raise RefusedError("A pattern cannot hold '..'. Give the folder to search as `path`.")
    before_wildcard = re.split(r"[*?\[{]", pattern, maxsplit=1)[0]
    folder = os.path.dirname(before_wildcard)  # noqa: PTH120 (a Path would drop the final slash)
    if folder.startswith("~"):
        return folder
    search_path = call.arguments.get("path") or "."
    return str(Path(search_path, folder))
