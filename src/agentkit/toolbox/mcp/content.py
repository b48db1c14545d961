"""What a server sends back, as text and pictures for the model."""

import base64
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mcp import types

from agentkit.project.secrets.scrub import map_strings
from agentkit.spec.results import Image
from agentkit.spec.tools import Output


def output_of(blocks: Iterable[Any]) -> Output:
    """Content blocks, or a resource's contents. What cannot be shown is named."""
    texts = []
    images = []
    for item in map(_unwrapped, blocks):
        if isinstance(item, types.TextContent | types.TextResourceContents):
            texts.append(item.text)
        elif isinstance(item, types.ResourceLink):
            texts.append(f"{item.name}: {item.uri} {item.description or ''}".strip())
        elif picture := _as_picture(item):
            images.append((picture.media_type, base64.b64encode(picture.data).decode()))
        else:
            texts.append(_not_shown(item))
    return Output("\n".join(texts), images=tuple(images))


def result_output(result: types.CallToolResult) -> Output:
    """A tool's result, with its structured part after the text unless that says the same."""
    output = replace(output_of(result.content), is_error=result.is_error)
    data = result.structured_content
    items = list(map(_unwrapped, result.content))
    texts = [item.text for item in items if hasattr(item, "text")]
    if data is None or _is_repeated(data, texts):
        return output
    binaries = {_base64_of(item) for item in items} - {""}
    data = map_strings(data, lambda text: "(as in the content)" if text in binaries else text)
    return replace(output, text=f"{output.text}\n{json.dumps(data, ensure_ascii=False)}".lstrip())


def _is_repeated(data: Any, texts: Sequence[str]) -> bool:
    """Whether the texts hold the data already, as the protocol advises for older clients."""
    parsed = list(map(_parsed, texts))
    if data in parsed:
        return True
    if not (texts and isinstance(data, dict) and len(data) == 1):
        return False
    # Libraries wrap a result that is not an object in one, and send a list as a text for each item.
    (value,) = data.values()
    if value in (*texts, "\n".join(texts)):
        return True
    return "result" in data and value in (*parsed, parsed, texts)


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def _unwrapped(block: Any) -> Any:
    return block.resource if isinstance(block, types.EmbeddedResource) else block


def _as_picture(item: Any) -> Image | None:
    """The bytes decide, since one wrong media type would have the whole request refused."""
    with suppress(ValueError):
        return Image(base64.b64decode(_base64_of(item)))
    return None


def _not_shown(item: Any) -> str:
    what = f"{item.mime_type or 'Binary'} content"
    if address := getattr(item, "uri", None):
        what = f"{what} at {address}"
    return f"({what} is not shown. Only text is, and a PNG, JPEG, GIF or WebP of up to 20 MiB.)"


def _base64_of(item: Any) -> str:
    return getattr(item, "data", None) or getattr(item, "blob", "")
