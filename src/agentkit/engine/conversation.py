"""The conversation that the engine resumes from, kept in the run's folder."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from agentkit.engine.thinking import remove_scrubbed_thinking, remove_secret_reasoning
from agentkit.errors import describe
from agentkit.gates.paths import WRITES
from agentkit.gates.policy import Call
from agentkit.project.secrets.scrub import Scrubber, map_strings
from agentkit.runs.lines import append_lines, read_lines

FILE = "conversation.jsonl"

ENGINE_KEYS = frozenset(
    {
        *("type", "subtype", "role", "model", "name", "version", "timestamp", "stop_reason"),
        *("id", "uuid", "parentUuid", "leafUuid", "sessionId", "tool_use_id", "toolUseID"),
        *("signature", "data", "base64", "media_type", "toolName"),
    }
)
"""Keys whose strings are the engine's own ids and bytes, which scrubbing must leave whole."""

_LINKS = ("parentUuid", "leafUuid")

# The engine's log of its requests repeats the whole conversation, and is never read back.
# Its running cost is left out so that each process counts from zero: the host adds up.
_UNSAVED_TYPES = ("api-request", "cost-state")


class ConversationStore:
    """The SDK's `SessionStore` for one run. Keys name no project, so that a project can move."""

    def __init__(
        self, folder: Path, scrub: Scrubber, on_entry: Callable[[Any], None] = lambda entry: None
    ) -> None:
        self._on_entry = on_entry
        self._folder = folder
        self._scrub = scrub
        self.saved: set[str | None] = set()
        """The ids of the entries that this store has written."""
        self.fault: str | None = None
        """Why the latest entries could not be saved. The SDK would report success regardless."""

    async def append(self, key: Mapping[str, Any], entries: Sequence[Any]) -> None:
        """Scrub entries and save them. A failure is kept in `fault`, and not raised."""
        path = self._path(key)
        kept = [entry for entry in entries if not entry["type"].startswith(_UNSAVED_TYPES)]
        for entry in kept:
            self._on_entry(entry)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            append_lines(path, map(self._scrubbed, kept))
            self.saved.update(entry.get("uuid") for entry in kept)
        except OSError as error:
            self.fault = describe(error)

    async def load(self, key: Mapping[str, Any]) -> list[Any] | None:
        return list(read_lines(self._path(key))) or None

    async def list_subkeys(self, key: Mapping[str, Any]) -> list[str]:
        found = (self._folder / "subagents").rglob("*.jsonl")
        return [path.relative_to(self._folder).with_suffix("").as_posix() for path in found]

    def restored(self, project: Path, replay: Call | None) -> str:
        """The conversation as the engine's own file has it. Empty if nothing was said yet."""
        saved = []
        for entry in read_lines(self._folder / FILE):
            moved = rebased(entry, entry.get("cwd"), project)
            saved.append(self._scrubbed(moved))  # Again, for the secrets added since.
        remove_scrubbed_thinking(saved)
        entries = list(_worth_restoring(_relinked(saved), replay.id if replay else None))
        if replay and replay.tool in WRITES:
            entries = self._with_own_words(entries, replay)
        if not any(entry.get("type") == "user" for entry in entries):
            return ""
        lines = [json.dumps(entry, separators=(",", ":")) for entry in entries]
        return "\n".join(lines) + "\n"

    def _with_own_words(self, entries: list[dict[str, Any]], call: Call) -> list[dict[str, Any]]:
        """Unmask the texts that the model gave a call, wherever one stands whole.

        Before any hook, the engine checks that an edit's file exists and has been read.
        """
        originals = {}
        for text in call.arguments.values():
            if isinstance(text, str) and self._scrub(text) != text:
                originals[self._scrub(text)] = text
        if not originals:
            return entries
        return list(map_strings(entries, lambda text: originals.get(text, text)))

    def _scrubbed(self, entry: dict[str, Any]) -> dict[str, Any]:
        scrubbed: dict[str, Any] = self._scrub.data(entry, ENGINE_KEYS)
        remove_secret_reasoning(scrubbed, self._scrub)
        return scrubbed

    def _path(self, key: Mapping[str, Any]) -> Path:
        """The file for one of the SDK's keys: the main conversation's, or a subagent's."""
        subpath = key.get("subpath")
        if subpath is None:
            return self._folder / FILE
        safe_subpath = re.sub(r"[^\w/-]", "_", subpath).strip("/")
        return self._folder / f"{safe_subpath}.jsonl"


def has_begun(folder: Path) -> bool:
    """Whether any engine has saved something in this run."""
    return (folder / FILE).exists()


def is_parked(folder: Path, call_id: str) -> bool:
    """Whether the engine set this call aside, and will offer it again when it resumes."""
    is_waiting = False
    for entry in read_lines(folder / FILE):
        if _parked_id(entry) == call_id:
            is_waiting = True
        elif _has_result_of(entry, call_id):
            is_waiting = False
    return is_waiting


def rebased(value: Any, old: str | None, project: Path) -> Any:
    """JSON data with each path under the project's `old` folder moved to its current one."""
    if old in (None, str(project)):
        return value

    def rebase(text: str) -> str:
        if text.startswith(f"{old}/"):
            return f"{project}{text.removeprefix(str(old))}"
        return text

    return map_strings(value, rebase)


def _has_result_of(entry: Mapping[str, Any], call_id: str) -> bool:
    content = entry.get("message", {}).get("content")
    if not isinstance(content, list):
        return False
    return any(block.get("tool_use_id") == call_id for block in content)


def _parked_id(entry: Mapping[str, Any]) -> str | None:
    """The id of the call that this entry marks as parked, if it is such a mark."""
    attachment = entry.get("attachment") or {}
    if attachment.get("type") != "hook_deferred_tool":
        return None
    call_id: str | None = attachment.get("toolUseID")
    return call_id


def _relinked(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Link an entry whose parent's line is damaged to the entry before the gap.

    The engine follows these links back from the last entry, and silently stops at a broken one,
    unless another entry was written within five seconds of it.
    """
    known = {entry.get("uuid") for entry in entries}
    previous = None
    for entry in entries:
        for link in _LINKS:
            if entry.get(link) and entry[link] not in known:
                entry[link] = previous
        if "parentUuid" in entry:
            previous = entry.get("uuid")
    return entries


def _worth_restoring(
    entries: Iterable[dict[str, Any]], replay: str | None
) -> Iterator[dict[str, Any]]:
    """Drop emptied replies and the marks of parked calls, and link their children to their parents.

    A parked call other than `replay` may have been approved, and run, before a crash.
    """
    parents: dict[str, str] = {}
    for entry in entries:
        for link in _LINKS:
            if entry.get(link) in parents:
                entry[link] = parents[entry[link]]
        is_empty = entry.get("message", {}).get("content") == []
        if _parked_id(entry) in (None, replay) and not is_empty:
            yield entry
        else:
            parents[entry["uuid"]] = entry["parentUuid"]
