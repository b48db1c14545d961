"""What a run has read of strangers' text, and which addresses came to the model from elsewhere."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from agentkit.gates.untrusted import ADDRESS
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.lines import read_from, read_lines

_MAX_ADDRESSES = 2000
# These gave strangers' text before a run's record said so.
_ALWAYS_UNTRUSTED = ("WebFetch", "WebSearch", "download_to_sources")


def addresses_in(text: str) -> list[str]:
    """Each address in a text, both with and without the punctuation after it."""
    found = []
    for address in ADDRESS.findall(text):
        found += [address, address.rstrip(".,;:!?'*)]}"), address.partition(")")[0]]
    return list(dict.fromkeys(map(_compared, found)))[:_MAX_ADDRESSES]


def source_in_transcript(folder: Path) -> str | None:
    """The first untrusted call of a run whose record names none, since it is older than that."""
    labels = {}
    for entry in read_lines(folder / TRANSCRIPT):
        if entry["type"] == "call" and entry["verdict"] == "allow":
            labels[entry["id"]] = entry.get("label") or entry["tool"]
            if entry["tool"] in _ALWAYS_UNTRUSTED:
                return str(labels[entry["id"]])
        elif entry.get("untrusted"):
            return labels.get(entry.get("id"))
    return None


class Addresses:
    """Follows a run's transcript, to tell an address that the model was given from one it made up.

    One that the model wrote first stays its own, though a tool may repeat it.
    """

    def __init__(self, folder: Path, prompts: Iterable[str]) -> None:
        self._transcript = folder / TRANSCRIPT
        self._prompts = list(prompts)
        self._offset = 0
        self._given: set[str] = set()
        self._written: set[str] = set()

    def has_met(self, address: str) -> bool:
        while self._prompts:
            self._given.update(addresses_in(self._prompts.pop()))
        while entries := list(read_from(self._transcript, self._offset)):
            for _end, entry in entries:
                self._take(entry)
            self._offset = entries[-1][0]
        return _compared(address) in self._given

    def _take(self, entry: Mapping[str, Any]) -> None:
        match entry:
            case {"type": "prompt" | "answer", "text": str(text)}:
                self._given.update(addresses_in(text))
            case {"type": "call", "addresses": list(addresses)}:
                self._written.update(addresses)
            case {"type": "result", "addresses": list(addresses)}:
                self._given.update(set(addresses) - self._written)


def _compared(address: str) -> str:
    """Without the fragment, which is never sent, or a final slash."""
    return address.partition("#")[0].removesuffix("/")
