"""Replacing secrets with their masks, in each form that they commonly take."""

import base64
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from agentkit.spec.config import mask

# A fragment shorter than this would turn up in ordinary text by chance.
_MIN_FRAGMENT = 8
_MIN_LINE = 12


class Scrubber:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        self.origins: dict[str, tuple[str, str]] = {}
        """For each text to hide, the secret's name and the name of the form."""
        for name, value in secrets.items():
            for form, text in forms(value):
                self.origins.setdefault(text, (name, form))
        # A mask stands for itself, so that scrubbing twice changes nothing.
        self._masks = {mask(name): mask(name) for name in secrets}
        self._masks |= {text: mask(name) for text, (name, _) in self.origins.items()}

    def __call__(self, text: str) -> str:
        return "".join(self._masks[part] if found else part for part, found in self.split(text))

    def split(self, text: str) -> Iterator[tuple[str, bool]]:
        """The text in pieces, each with whether it is a secret or a mask."""
        present = sorted((needle for needle in self._masks if needle in text), key=len)
        if not present:
            yield text, False
            return
        pattern = "|".join(map(re.escape, reversed(present)))
        for index, part in enumerate(re.split(f"({pattern})", text)):
            yield part, index % 2 == 1

    def data(self, value: Any, keep: frozenset[str] = frozenset()) -> Any:
        """Scrub each string in JSON data.

        Strings under the keys in `keep` are a format's own, such as ids and image bytes, which a
        short secret could match by chance. A call's `input` is never the format's own.
        """
        if isinstance(value, dict):
            return {
                key if keep else self(key): item
                if key in keep and isinstance(item, str)
                else self.data(item, frozenset() if key == "input" else keep)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.data(item, keep) for item in value]
        return self(value) if isinstance(value, str) else value

    def settled_length(self, text: str) -> int:
        """How much of the text no continuation could turn into part of a secret."""
        cut = len(text)
        for needle in self._masks:
            start = text.find(needle[0], max(0, len(text) - len(needle) + 1), cut)
            while start != -1 and not needle.startswith(text[start:]):
                start = text.find(needle[0], start + 1, cut)
            if start != -1:
                cut = start
        end = 0
        for part, found in self.split(text):
            start, end = end, end + len(part)
            if found and start < cut < end:
                return start
        return cut


class StreamScrubber:
    """Scrubs text that comes in pieces, holding back what may be the start of a secret."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        cut = self._scrubber.settled_length(text)
        self._held = text[cut:]
        return self._scrubber(text[:cut])

    def flush(self) -> str:
        text, self._held = self._held, ""
        return self._scrubber(text)


def forms(value: str) -> Iterator[tuple[str, str]]:
    """Each spelling of a secret, by name. Undo files store these names, so they never change."""
    raw = value.encode(errors="surrogateescape")
    yield "plain", value
    if len(collapsed := " ".join(value.split())) >= _MIN_FRAGMENT:  # As a web page shows it.
        yield "collapsed", collapsed
    escaped = json.dumps(value)[1:-1]
    yield "json", escaped
    yield "json-unicode", json.dumps(value, ensure_ascii=False)[1:-1]
    yield "json-slashes", escaped.replace("/", "\\/")
    yield "json-twice", json.dumps(escaped)[1:-1]
    yield "python", repr(value)[1:-1]
    for form, text in {
        "url": quote(raw, safe=""),
        "url-path": quote(raw),
        "url-form": quote_plus(raw),
        "url-js": quote(raw, safe="!*'()"),
    }.items():
        yield form, text
        yield f"{form}-lower", re.sub(r"%..", lambda match: match[0].lower(), text)
    for form, encode in (("base64", base64.b64encode), ("base64url", base64.urlsafe_b64encode)):
        yield form, encode(raw).decode()
        # Inside a longer text the secret may start at any of three offsets. These are the
        # characters that its neighbours do not affect.
        for offset, start in enumerate((0, 2, 3)):
            core = encode(bytes(offset) + raw).decode()[start : (offset + len(raw)) * 4 // 3]
            if len(core) >= _MIN_FRAGMENT:
                yield f"{form}-{offset}", core
    if "\n" in value:  # A search shows a key file one line at a time.
        for number, line in enumerate(map(str.strip, value.splitlines())):
            if len(line) >= _MIN_LINE:
                yield f"line-{number}", line


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """JSON data with each string value changed."""
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
