"""Decoding piped input and attached files."""

import codecs
import re
from collections.abc import Callable

from agentkit.errors import UsageError
from agentkit.i18n import _

MAX_TEXT_BYTES = 8 * 2**20
MAX_ATTACHMENT_BYTES = 20 * 2**20

_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# What "surrogateescape" makes of bytes that it cannot decode.
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")


def decode(content: bytes, source: str, warn: Callable[[str], None] | None = None) -> str:
    """Decode UTF-8, or UTF-16 that has its mark. `source` names the text in a message.

    A byte that does not fit is read as Windows-1252, and changes nothing around it. Nothing is
    guessed from the text as a whole, since that misreads short UTF-8 such as "5 €".
    """
    if len(content) > MAX_TEXT_BYTES:
        raise UsageError(
            _(
                "{source} is over 8 MiB, more than a model can read at once. "
                "Put it in the project, and ask the agent to search it.",
                source=source,
            )
        )
    if content.startswith(_UTF_16_MARKS):
        text = content.decode("utf-16", "replace")
    else:
        text = content.decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise UsageError(
            _(
                "{source} is not text. Beside text, only images and PDFs can be attached.",
                source=source,
            )
        )
    if warn and (stray := _STRAY_BYTES.search(text)):
        warn(
            _(
                "{source} has bytes that are not UTF-8, first on line {line}. "
                "They were read as Windows-1252. If that is wrong, convert it to UTF-8.",
                source=source,
                line=text.count("\n", 0, stray.start()) + 1,
            )
        )
    text = _STRAY_BYTES.sub(_as_windows_1252, text)
    # Mixed line endings are kept: in a diff, for one, the difference may be the very point.
    if text.count("\r\n") != text.count("\n"):
        return text
    return text.replace("\r\n", "\n")


def _as_windows_1252(stray: re.Match[str]) -> str:
    return stray[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace")
