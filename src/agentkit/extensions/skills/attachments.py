"""The files that a skill's body refers to as `@path`."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from agentkit import FileScope
from agentkit.extending import file_references
from agentkit.extensions.skills.expansion import Template
from agentkit.extensions.skills.skill import Skill

MAX_ATTACHED_BYTES = 256 * 2**10


def attachments(skill: Skill, template: Template, files: FileScope) -> Iterator[str]:
    """Each file's text, or why it is not attached. A word that names no file is only a word."""
    room = MAX_ATTACHED_BYTES
    references = map(template.fill, file_references(skill.document.body))
    for reference in dict.fromkeys(references):
        path = _locate(reference, skill, files)
        if path is None:
            continue
        try:
            text = _read(path, files, room)
        except _NotAttachedError as error:
            yield f"(@{reference} is not attached: {error}.)"
            continue
        room -= len(text.encode())
        name = json.dumps(files.shown(path), ensure_ascii=False)
        yield f"<file name={name}>\n{text.rstrip()}\n</file>"


class _NotAttachedError(Exception):
    """Says why."""


def _locate(reference: str, skill: Skill, files: FileScope) -> Path | None:
    """A relative path starts at the project, or failing that beside the skill."""
    candidates = [files.project / reference, skill.path.parent / reference]
    if reference.startswith("~/"):
        candidates = [files.home / reference[2:]]
    return next(filter(os.path.isfile, candidates), None)


def _read(path: Path, files: FileScope, room: int) -> str:
    if not files.can_read(path):
        raise _NotAttachedError("it is denied, or outside the readable folders")
    try:
        if path.stat().st_size > room:
            raise _NotAttachedError("a skill's files can come to 256 KiB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise _NotAttachedError("it is not UTF-8 text") from None
    except OSError as error:
        raise _NotAttachedError(error.strerror) from None
