"""A message for the model: the prompt, its attachments, and the host's notes."""

import base64
import json
import mimetypes
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.project.scrub import Scrubber
from agentkit.project.text import MAX_TEXT_BYTES, decode
from agentkit.project.workspace import expanded
from agentkit.spec.files import FileScope

Block = dict[str, Any]

MAX_ATTACHMENT_BYTES = 20 * 2**20

_BLOCK_TYPES = {
    "application/pdf": "document",
    **dict.fromkeys(("image/png", "image/jpeg", "image/gif", "image/webp"), "image"),
}


def compose(
    prompt: str, attachments: Iterable[str | Path], files: FileScope, scrub: Scrubber
) -> list[Block]:
    blocks = [_attachment(expanded(path), files, scrub) for path in attachments]
    if len(prompt) > 2 * MAX_TEXT_BYTES:
        raise UsageError("The prompt is over 16 MiB, more than a model can read at once.")
    if prompt.strip():
        blocks.append(text_block(prompt, scrub))
    if not blocks:
        raise UsageError(_("There is nothing to do. Give a prompt, or pipe some text in."))
    return blocks


def text_block(text: str, scrub: Scrubber) -> Block:
    return {"type": "text", "text": scrub(text).encode(errors="replace").decode()}


def note_block(note: str, scrub: Scrubber) -> Block:
    return text_block(f"<host-note>\n{note}\n</host-note>", scrub)


def _attachment(path: Path, files: FileScope, scrub: Scrubber) -> Block:
    # The person chose the file, so it may lie anywhere. A denied path stays denied all the same.
    if files.is_denied(path.absolute()) or files.is_denied(os.path.realpath(path)):
        raise UsageError(_("{path} is a denied path, and cannot be attached.", path=path))
    try:
        with path.open("rb") as file:
            content = file.read(MAX_ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise UsageError(_("Cannot attach {path}: {why}.", path=path, why=error.strerror)) from None
    media_type = mimetypes.guess_type(path)[0] or ("image/webp" if path.suffix == ".webp" else "")
    if media_type not in _BLOCK_TYPES:
        name = json.dumps(path.name, ensure_ascii=False)
        return text_block(f"<file name={name}>\n{decode(content, str(path))}\n</file>", scrub)
    if len(content) > MAX_ATTACHMENT_BYTES:
        raise UsageError(_("Cannot attach {path}: {why}.", path=path, why=_("it is over 20 MiB")))
    source = {
        "type": "base64",
        "media_type": media_type,
        "data": base64.b64encode(content).decode(),
    }
    return {"type": _BLOCK_TYPES[media_type], "source": source}
