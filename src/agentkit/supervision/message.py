"""A message for the model: the prompt, its attachments, and the host's notes."""

import base64
import json
import mimetypes
import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.project.files.text import MAX_ATTACHMENT_BYTES, MAX_TEXT_BYTES, decode
from agentkit.project.files.workspace import expanded
from agentkit.project.secrets.scrub import Scrubber
from agentkit.spec.files import FileScope
from agentkit.spec.tools import Output

Block = dict[str, Any]

_BLOCK_TYPES = {
    "application/pdf": "document",
    "image/png": "image",
    "image/jpeg": "image",
    "image/gif": "image",
    "image/webp": "image",
}


@dataclass(frozen=True)
class Message:
    """What a person sends in one turn."""

    typed: str
    """Their own words."""
    piped: str = ""
    blocks: Sequence[Block] = ()
    """Those two with any attachments, as the model gets them."""
    command: Callable[[], Awaitable[Output]] | None = None
    """Gives the text and pictures that the words stand for, if they are a command."""
    is_prompt: bool = True
    """Whether that text goes to the model. If not, it is the turn's answer."""
    is_told_later: bool = False
    """Whether the model hears of it all the same, with the next message."""
    attachments: Sequence[str] = ()
    """The names of the attached files."""
    left_out: Sequence[str] = ()
    """The denied files whose changes were taken out of the piped text."""
    untrusted: str | None = None
    """Where it is from, if a stranger may have written part of it."""
    warnings: Sequence[str] = ()
    """What the sender should know of how the attached files were read."""

    @property
    def whole_text(self) -> str:
        """All the text that comes from the sender: attached files, their words and piped text."""
        texts = [block["text"] for block in self.blocks if block["type"] == "text"]
        if self.command:  # Its block is made later, from what it stands for.
            texts.append(with_input(self.typed, self.piped))
        return "\n\n".join(texts)

    @property
    def images(self) -> list[tuple[str, str]]:
        """The media type and the base64 text of each attached picture."""
        sources = [block["source"] for block in self.blocks if block["type"] == "image"]
        return [(source["media_type"], source["data"]) for source in sources]


def compose(prompt: str, attachments: Sequence[Block], scrub: Scrubber) -> list[Block]:
    """A message's content blocks: the attachments, and then the prompt. Raises if it is empty."""
    blocks = list(attachments)
    if len(prompt) > 2 * MAX_TEXT_BYTES:
        raise UsageError("The prompt is over 16 MiB, more than a model can read at once.")
    if prompt.strip():
        blocks.append(text_block(prompt, scrub))
    if not blocks:
        raise UsageError(_("There is nothing to do. Give a prompt, or pipe some text in."))
    return blocks


def attached(
    paths: Iterable[str | Path], files: FileScope, scrub: Scrubber, warn: Callable[[str], None]
) -> list[Block]:
    """A content block for each attached file."""
    return [_attachment(expanded(path), files, scrub, warn) for path in paths]


def with_input(prompt: str, piped: str) -> str:
    """The prompt, with any piped text marked off after it."""
    if not prompt.strip():
        return piped
    if not piped.strip():
        return prompt
    return f"{prompt}\n\n<input>\n{piped.rstrip()}\n</input>"


def command_blocks(output: Output, piped: str, scrub: Scrubber) -> list[Block]:
    """What a command stands for: its pictures, and then its text with any that was piped."""
    blocks = [_base64_block("image", media_type, data) for media_type, data in output.images]
    text = with_input(output.text, piped)
    if text or not blocks:
        blocks.append(text_block(text, scrub))
    return blocks


def text_block(text: str, scrub: Scrubber) -> Block:
    """A block of scrubbed text, with anything that UTF-8 cannot encode replaced."""
    return {"type": "text", "text": scrub(text).encode(errors="replace").decode()}


def note_block(note: str, scrub: Scrubber) -> Block:
    """A block that is marked as the host's words, and not the person's."""
    return text_block(f"<host-note>\n{note}\n</host-note>", scrub)


def _attachment(
    path: Path, files: FileScope, scrub: Scrubber, warn: Callable[[str], None]
) -> Block:
    """A file as a content block: an image or a PDF as base64, and anything else as text."""
    # The person chose the file, so it may lie anywhere. A denied path stays denied all the same.
    if files.is_denied(path.absolute()) or files.is_denied(os.path.realpath(path)):
        raise UsageError(_("{path} is a denied path, and cannot be attached.", path=path))
    try:
        with path.open("rb") as file:
            content = file.read(MAX_ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise UsageError(_("Cannot attach {path}: {why}.", path=path, why=error.strerror)) from None
    media_type = _media_type(path)
    if media_type not in _BLOCK_TYPES:
        name = json.dumps(path.name, ensure_ascii=False)
        text = decode(content, str(path), warn)
        return text_block(f"<file name={name}>\n{text}\n</file>", scrub)
    if len(content) > MAX_ATTACHMENT_BYTES:
        raise UsageError(_("Cannot attach {path}: {why}.", path=path, why=_("it is over 20 MiB")))
    return _base64_block(_BLOCK_TYPES[media_type], media_type, base64.b64encode(content).decode())


def _base64_block(kind: str, media_type: str, data: str) -> Block:
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def _media_type(path: Path) -> str:
    guessed, _encoding = mimetypes.guess_type(path)
    if guessed:
        return guessed
    if path.suffix == ".webp":  # Not every Python knows it.
        return "image/webp"
    return ""
