"""What a run has read of strangers' text, and which addresses came to the model from elsewhere."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from agentkit.gates.untrusted import ADDRESS
from agentkit.project.secrets.scrub import strings_in
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.lines import read_from, read_lines

# These gave strangers' text before a run's record said so.
_ALWAYS_UNTRUSTED = ("WebFetch", "WebSearch", "download_to_sources")


def addresses_in(value: object) -> list[str]:
    """Each address in a text or in JSON data, with and without the punctuation after it."""
    found = []
    for address in ADDRESS.findall("\n".join(strings_in(value))):
        found += [address, address.rstrip(".,;:!?'*)]}"), address.partition(")")[0]]
    return list(dict.fromkeys(map(_comparable, found)))


def gives_addresses(tool: str, *, is_untrusted: bool, is_run_marked: bool) -> bool:
    """Whether the addresses in a tool's result count as given to the model.

    Once a stranger may steer it, the model could make any address with Bash or a file.
    """
    return not is_run_marked or (is_untrusted and tool != "Bash")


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
    """Tells an address that the model was given from one that it made up.

    One that the model wrote first stays its own, though a tool may repeat it.
    """

    def __init__(self) -> None:
        self._given: set[str] = set()
        self._written: set[str] = set()

    def add_words(self, text: str) -> None:
        """Take in a prompt, or what a person said."""
        self._given.update(addresses_in(text))

    def add_call(self, addresses: Iterable[str]) -> None:
        self._written.update(addresses)

    def add_result(self, addresses: Iterable[str]) -> None:
        self._given.update(set(addresses) - self._written)

    def has_met(self, address: str) -> bool:
        return _comparable(address) in self._given


class TranscriptAddresses:
    """A live run's `Addresses`, brought up to date from its transcript when they are needed."""

    def __init__(self, folder: Path, prompts: Iterable[str]) -> None:
        self._transcript = folder / TRANSCRIPT
        self._prompts = list(prompts)
        self._offset = 0
        self._addresses = Addresses()

    def has_met(self, address: str) -> bool:
        while self._prompts:
            self._addresses.add_words(self._prompts.pop())
        while entries := list(read_from(self._transcript, self._offset)):
            for _end, entry in entries:
                self._take(entry)
            self._offset = entries[-1][0]
        return self._addresses.has_met(address)

    def _take(self, entry: Mapping[str, Any]) -> None:
        match entry:
            case {"type": "prompt" | "answer", "text": str(text)}:
                self._addresses.add_words(text)
            case {"type": "call", "addresses": list(addresses)}:
                self._addresses.add_call(addresses)
            case {"type": "result", "addresses": list(addresses)}:
                self._addresses.add_result(addresses)


def _comparable(address: str) -> str:
    """Without the scheme or a final slash, which carry no data, or the unsent fragment."""
    rest = address.partition("://")[2] or address
    return rest.partition("#")[0].removesuffix("/")
