"""Thinking blocks and secrets. A block's text is signed, so a scrubbed one cannot be sent back."""

import json
from collections.abc import Iterable
from typing import Any

from agentkit.messages_api import OWN_THINKING
from agentkit.project.secrets.scrub import Scrubber

Entry = dict[str, Any]

_MASK_START = "[secret:"


def remove_scrubbed_thinking(entries: Iterable[Entry]) -> None:
    """Remove the first block that has a mask, and all later ones, whose signatures rest on it."""
    is_broken = False
    for entry in entries:
        blocks = _blocks_of(entry)
        for block in list(blocks):
            if _is_signed_by_provider(block):
                is_broken = is_broken or _MASK_START in block.get("thinking", "")
                if is_broken:
                    blocks.remove(block)


def remove_secret_reasoning(entry: Entry, scrub: Scrubber) -> None:
    """Remove signed reasoning that holds a secret from the translator's block, which keeps it."""
    for block in _blocks_of(entry):
        data = block.get("data", "")
        if block["type"] == "redacted_thinking" and data.startswith(OWN_THINKING):
            state = json.loads(data.removeprefix(OWN_THINKING))
            if scrub.data(state["reasoning_details"]) != state["reasoning_details"]:
                block["data"] = OWN_THINKING + json.dumps(state | {"reasoning_details": []})


def _blocks_of(entry: Entry) -> list[dict[str, Any]]:
    match entry:
        case {"type": "assistant", "message": {"content": list(blocks)}}:
            return blocks
    return []


def _is_signed_by_provider(block: dict[str, Any]) -> bool:
    if block["type"] not in ("thinking", "redacted_thinking"):
        return False
    signed: str = block.get("signature") or block.get("data", "")
    return not signed.startswith(OWN_THINKING)
