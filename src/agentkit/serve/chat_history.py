"""A Chat Completions request as a new run: its last user message is the prompt."""

import json
import mimetypes
import re
from typing import Any, Literal

from pydantic import BaseModel, Field

from agentkit.serve.bodies import NewRun, RefusalError

_TEXT_PARTS = ("text", "refusal")
_DATA_URL = re.compile(r"data:([\w.+/-]*)(?:;[^;,]+)*;base64,(.*)", re.DOTALL)
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[dict[str, Any]] | None = None
    tool_calls: Any = None
    """The calls that an earlier model made. They are context, and are not run."""
    tool_call_id: Any = None

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        texts = [str(part.get("text") or part.get("refusal") or "") for part in self.content]
        return "\n".join(texts).strip()


class Completion(BaseModel):
    """Sampling settings and `tools` are accepted, and ignored: an agent has its own."""

    model: str
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None
    n: Literal[1] | None = 1


def as_run(body: Completion) -> NewRun:
    """The other messages become piped text, so that none is taken for the person's own words."""
    users = [index for index, message in enumerate(body.messages) if message.role == "user"]
    if not users:
        raise RefusalError(400, "messages: one must be the user's.")
    last = users[-1]
    history = [
        *_quoted("The conversation before that message:", body.messages[:last]),
        *_quoted("What came after that message:", body.messages[last + 1 :]),
    ]
    try:
        return NewRun.model_validate(
            {
                "agent": body.model,
                "prompt": body.messages[last].text,
                "piped": "\n".join(history),
                "attachments": _attachments(body.messages),
                "result_schema": _result_schema(body.response_format),
            }
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        raise RefusalError(
            400,
            "Content must be text, data: images, or files with their file_data, "
            "and response_format needs its schema.",
        ) from None


def _quoted(heading: str, messages: list[ChatMessage]) -> list[str]:
    if not messages:
        return []
    lines = [heading]
    for message in messages:
        calls = message.model_dump(include={"tool_calls", "tool_call_id"}, exclude_none=True)
        lines.append(json.dumps({message.role: message.text, **calls}, ensure_ascii=False))
    return lines


def _result_schema(response_format: dict[str, Any] | None) -> Any:
    """The JSON Schema that the result must follow, or None for plain text."""
    if not response_format or response_format["type"] == "text":
        return None
    if response_format["type"] == "json_object":
        return {"type": "object"}
    if response_format["type"] == "json_schema":
        return response_format["json_schema"]["schema"]
    raise ValueError


def _attachments(messages: list[ChatMessage]) -> list[dict[str, str]]:
    attachments = []
    for message in messages:
        if not isinstance(message.content, list):
            continue
        for part in message.content:
            if part["type"] == "file":
                attachments.append(_file(part["file"]))
            elif part["type"] not in _TEXT_PARTS:
                attachments.append(_image(part["image_url"]["url"]))
    return attachments


def _image(url: str) -> dict[str, str]:
    """An image given as a `data:` URL. Any other URL is refused, and never fetched."""
    data = _DATA_URL.fullmatch(url)
    if data is None or data[1] not in _IMAGES:
        raise ValueError
    return {"name": f"image.{data[1].removeprefix('image/')}", "content": data[2]}


def _file(file: dict[str, Any]) -> dict[str, str]:
    """A file given as a `data:` URL or as bare base64. Its name's ending tells its kind."""
    name = file.get("filename") or "file"
    data = _DATA_URL.fullmatch(file["file_data"])
    if data is None:
        return {"name": name, "content": file["file_data"]}
    is_not_text = data[1] in (*_IMAGES, "application/pdf")
    if is_not_text and mimetypes.guess_type(name)[0] != data[1]:
        name += f".{data[1].partition('/')[2]}"
    return {"name": name, "content": data[2]}
