"""Decoding piped input and attached files."""

from agentkit.errors import UsageError
from agentkit.i18n import _

MAX_TEXT_BYTES = 8 * 2**20
MAX_ATTACHMENT_BYTES = 20 * 2**20

_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "latin_1"]


def decode(content: bytes, source: str) -> str:
    """Decode text whose encoding is unknown. `source` names it in an error."""
    from charset_normalizer import from_bytes  # Only runs that are given some text need it.

    if len(content) > MAX_TEXT_BYTES:
        raise UsageError(
            _(
                "{source} is over 8 MiB, more than a model can read at once. "
                "Put it in the project, and ask the agent to search it.",
                source=source,
            )
        )
    # Unless told, the library counts escape codes and dense symbols against an encoding.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=9)
    match = min(matches, key=lambda found: _ENCODINGS.index(found.encoding), default=None)
    if match is None or "\0" in str(match):
        raise UsageError(
            _(
                "{source} is not text. Beside text, only images and PDFs can be attached.",
                source=source,
            )
        )
    text = str(match)
    # Mixed line endings are kept: in a diff, for one, the difference may be the very point.
    if text.count("\r\n") != text.count("\n"):
        return text
    return text.replace("\r\n", "\n")
