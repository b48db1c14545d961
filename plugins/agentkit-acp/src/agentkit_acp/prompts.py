"""An editor's prompt, as the words, the piped text and the attachments that a session takes."""

import base64
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from acp import schema

from agentkit import FileScope, UsageError

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)

_SUFFIXES = {
    "application/pdf": ".pdf",
    "image/gif": ".gif",
    "image/jpeg": ".jpg",
    "image/png": ".png",
    "image/webp": ".webp",
}


class Prompt:
    """Sorts a prompt's blocks. Raises `UsageError` for one that is denied or cannot be sent.

    A session attaches only files, so pictures and PDFs are written into the folder `scratch`.
    """

    def __init__(self, blocks: Sequence[Block], files: FileScope, scratch: Path) -> None:
        self._files = files
        self._scratch = scratch
        self.typed = ""
        """The person's own words, with each resource mentioned where it stood."""
        self.piped = ""
        """The text of the embedded resources."""
        self.attachments: list[Path] = []
        for block in blocks:
            self._add(block)

    def _add(self, block: Block) -> None:
        match block:
            case schema.TextContentBlock():
                self._add_words(block.text)
            case schema.ImageContentBlock():
                self._refuse_if_denied(block.uri or "")
                self._attach(_decoded(block.data), block.mime_type)
            case schema.ResourceContentBlock():
                self._mention(block.uri)
                path = _local_path(block.uri)
                if path and os.path.isfile(path):  # noqa: PTH113 (Path.is_file can raise)
                    self.attachments.append(path)
            case schema.EmbeddedResourceContentBlock():
                self._mention(block.resource.uri)
                self._embed(block.resource)
            case _:
                raise UsageError("Audio cannot be sent. Send text, pictures or files.")

    def _add_words(self, text: str) -> None:
        if self.typed[-1:].strip() and text[:1].strip():
            self.typed += " "
        self.typed += text

    def _mention(self, uri: str) -> None:
        self._refuse_if_denied(uri)
        path = _local_path(uri)
        name = self._files.shown(path) if path else uri
        self._add_words(f"@{name}")

    def _embed(self, resource: schema.TextResourceContents | schema.BlobResourceContents) -> None:
        if isinstance(resource, schema.TextResourceContents):
            text = resource.text
        elif resource.mime_type in _SUFFIXES:
            self._attach(_decoded(resource.blob), resource.mime_type)
            return
        else:
            try:
                text = _decoded(resource.blob).decode()
            except UnicodeDecodeError:
                raise UsageError(f"{resource.uri} is not text, a picture or a PDF.") from None
        self.piped += f"<resource uri={json.dumps(resource.uri)}>\n{text}\n</resource>\n"

    def _attach(self, content: bytes, media_type: str) -> None:
        if media_type not in _SUFFIXES:
            raise UsageError(f"{media_type} cannot be sent. Use PNG, JPEG, GIF or WebP.")
        path = self._scratch / f"attachment-{len(self.attachments) + 1}{_SUFFIXES[media_type]}"
        path.write_bytes(content)
        self.attachments.append(path)

    def _refuse_if_denied(self, uri: str) -> None:
        """Apply the session's rule for attachments to content that the editor has read itself."""
        for path in _paths_in(uri):
            if "\0" in path or not _is_encodable(path):
                raise UsageError(f"{uri!r} is not a valid address.")
            named = self._files.project / self._files.shown(path)
            real = os.path.realpath(self._files.project / path)
            if self._files.is_denied(named) or self._files.is_denied(real):
                raise UsageError(f"{named} is a denied path, and cannot be attached.")


def _paths_in(uri: str) -> Iterator[str]:
    """Every path that an address may stand for. Editors have schemes of their own for files."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        raise UsageError(f"{uri!r} is not a valid address.") from None
    if not uri or parts.scheme in ("http", "https"):
        return
    yield unquote(parts.path)
    yield from parse_qs(parts.query).get("path", ())
    as_written = uri.removeprefix("file://")
    if os.path.lexists(as_written):  # Not every editor escapes a `#`, a `?` or a `%` in a name.
        yield as_written


def _local_path(uri: str) -> Path | None:
    parts = urlsplit(uri)
    if parts.scheme == "file" and parts.netloc in ("", "localhost"):
        return Path(unquote(parts.path))
    return None


def _is_encodable(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _decoded(data: str) -> bytes:
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise UsageError("A picture or a file in the prompt is not valid base64.") from None
