"""Text for an editor, which draws it as markdown."""

import re

from acp import schema

from agentkit.extending import inert


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=inert(text))


def fenced(text: str) -> str:
    """The text as a code block that nothing in it can close."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}\n{text}\n{fence}"


def escaped(text: str) -> str:
    """The text, with nothing left in it that markdown would make a link, a tag or a style."""
    return re.sub(r"[\\`*_\[<]", r"\\\g<0>", text)


def one_line(text: str) -> str:
    return " ".join(inert(text).split())
