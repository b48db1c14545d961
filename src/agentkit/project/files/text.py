"""Decoding piped input and attached files."""

from collections.abc import Callable

from agentkit.errors import UsageError
from agentkit.i18n import _

MAX_TEXT_BYTES = 8 * 2**20
MAX_ATTACHMENT_BYTES = 20 * 2**20


def decode(content: bytes, source: str, warn: Callable[[str], None] | None = None) -> str:
    """Decode text whose encoding is unknown, and `warn` if that took a guess.

    `source` names the text in a message.
    """
    from ftfy import guess_bytes  # Only runs that are given some text need it.

    if len(content) > MAX_TEXT_BYTES:
        raise UsageError(
            _(
                "{source} is over 8 MiB, more than a model can read at once. "
                "Put it in the project, and ask the agent to search it.",
                source=source,
            )
        )
    not_text = _(
        "{source} is not text. Beside text, only images and PDFs can be attached.", source=source
    )
    try:
        text, encoding = guess_bytes(content)
    except UnicodeDecodeError:
        raise UsageError(not_text) from None
    if "\0" in text:
        raise UsageError(not_text)
    if warn and not encoding.startswith("utf-"):
        warn(
            _(
                "{source} has bytes that are not UTF-8, so all of it was read as {encoding}. "
                "If its accents come out wrong, convert it to UTF-8.",
                source=source,
                encoding=encoding.removeprefix("sloppy-"),
            )
        )
    text = text.removeprefix("\N{BYTE ORDER MARK}")
    # Mixed line endings are kept: in a diff, for one, the difference may be the very point.
    if text.count("\r\n") != text.count("\n"):
        return text
    return text.replace("\r\n", "\n")
