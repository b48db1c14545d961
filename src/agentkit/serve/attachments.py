"""Sending a request's message to a session, which takes attachments only as files."""

import re
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from agentkit.errors import UsageError
from agentkit.events import Event
from agentkit.serve.bodies import Attachment, Message
from agentkit.session import Session
from agentkit.spec.files import FileScope

_MAX_NAME_CHARACTERS = 100


def send_with_attachments(session: Session, body: Message) -> AsyncIterator[Event]:
    """Begin a turn. The session reads the files at once, so they need not outlast this call."""
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for index, attachment in enumerate(body.attachments):
            _refuse_if_denied(attachment, session.agent.files)
            # Each has a folder of its own, since two may share a name.
            paths.append(_save(attachment, Path(folder, str(index))))
        begin = session.command if body.is_command else session.send
        try:
            return begin(body.prompt, piped=body.piped, attach=paths, untrusted=body.untrusted)
        except UsageError as error:  # It names a file by its path here, which the sender never saw.
            raise UsageError(re.sub(rf"{re.escape(folder)}/\d+/", "", str(error))) from None


def _refuse_if_denied(attachment: Attachment, files: FileScope) -> None:
    if "\0" in attachment.name or files.is_denied(files.project / attachment.name):
        raise UsageError(f"{attachment.name} is a denied path, and cannot be attached.")


def _save(attachment: Attachment, folder: Path) -> Path:
    """Write an attachment into a new folder, under a name that cannot lead out of it."""
    name = Path(attachment.name).name.strip(".")
    path = folder / (name[-_MAX_NAME_CHARACTERS:] or "file")
    folder.mkdir()
    path.write_bytes(attachment.content)
    return path
