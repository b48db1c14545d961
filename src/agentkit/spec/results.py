"""What a tool's method may return, and how that becomes what the model gets."""

import base64
import re
from dataclasses import dataclass, field
from pathlib import Path

from pydantic_core import PydanticSerializationError, to_json

from agentkit.errors import ToolError
from agentkit.spec.tools import Output

MAX_IMAGE_BYTES = 20 * 2**20

# The model's service refuses a picture whose bytes are not of the type that it is said to be.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_ADDRESS_IN_MEMORY = re.compile(r"<.* at 0x[0-9A-Fa-f]+>", re.DOTALL)
_NOT_TEXT = re.compile(r"(invalid|incomplete) utf-8")  # How pydantic reports such bytes.
_WHAT_TO_RETURN = (
    "A tool returns text, JSON data, an agentkit.Image, or a list of texts and images."
)


@dataclass(frozen=True, init=False)
class Image:
    """A picture that a tool returns: the bytes, or the `Path`, of a PNG, JPEG, GIF or WebP.

    The bytes say which it is. If `media_type` is given, it must agree with them.
    """

    data: bytes = field(repr=False)
    media_type: str

    def __init__(self, data: bytes | Path, media_type: str | None = None) -> None:
        if isinstance(data, Path):
            with data.open("rb") as file:
                data = file.read(MAX_IMAGE_BYTES + 1)
        if not isinstance(data, bytes):
            raise TypeError(f"An Image is made from bytes or a Path, not {type(data).__name__}.")
        if len(data) > MAX_IMAGE_BYTES:
            raise ValueError("The picture is over 20 MiB. Make it smaller.")
        found = _media_type_of(data)
        if media_type not in (None, found):
            raise ValueError(f"The picture is {found}, not {media_type}.")
        object.__setattr__(self, "data", data)
        object.__setattr__(self, "media_type", found)


def as_output(value: object) -> Output:
    """A method's return value as text and pictures. Raises `ToolError` if it can be neither."""
    if value is None:
        return Output("Done.")
    parts = [value]
    if isinstance(value, list | tuple) and any(isinstance(part, Image) for part in value):
        parts = list(value)
    texts = []
    images = []
    for part in parts:
        if isinstance(part, Image):
            images.append((part.media_type, base64.b64encode(part.data).decode()))
        else:
            texts.append(_as_text(part))
    if not texts:
        texts.append("Here is the picture." if len(images) == 1 else "Here are the pictures.")
    return Output("\n".join(texts), images=tuple(images))


def _media_type_of(data: bytes) -> str:
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data):
            return media_type
    raise ValueError("The picture is not a PNG, JPEG, GIF or WebP. Convert it to one of those.")


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    unreadable: list[object] = []

    def as_words(item: object) -> str:
        """Any other object is given by its `str`, unless that would say nothing."""
        if _is_drawing(item) or _ADDRESS_IN_MEMORY.fullmatch(str(item)):
            unreadable.append(item)
        return str(item)

    try:
        text = to_json(value, fallback=as_words).decode()
    except PydanticSerializationError as error:
        if _NOT_TEXT.search(str(error)):
            raise _cannot_be_shown(
                "holds bytes that are not text, or an Image inside other data",
                "Return a picture as agentkit.Image(data): by itself, or directly in a list.",
            ) from error
        raise _cannot_be_shown(f"cannot be written as JSON ({error})") from error
    if unreadable:
        kind = type(unreadable[0])
        why = f"holds an object of type {kind.__module__}.{kind.__qualname__}"
        if _is_drawing(unreadable[0]):
            raise _cannot_be_shown(why, "Save it as a PNG, and return agentkit.Image(path).")
        raise _cannot_be_shown(why)
    return text


def _is_drawing(item: object) -> bool:
    """Whether it is such as Pillow's image or Matplotlib's figure."""
    return hasattr(item, "_repr_png_") or hasattr(item, "savefig")


def _cannot_be_shown(why: str, advice: str = _WHAT_TO_RETURN) -> ToolError:
    return ToolError(f"The tool ran, but its result {why}, so it cannot be shown. {advice}")
