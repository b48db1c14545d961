"""run.json: what a run is, and how far it has come."""

from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from agentkit.errors import UsageError
from agentkit.events import Status, Usage
from agentkit.project.files.storage import read_json, rewrite_json, write_json
from agentkit.runs.changes import note_change

FORMAT = 1
"""The version of a run's folder, but for its question and answer, which have their own."""

TABLES_WITH_SECRETS = frozenset(
    {"config", "secrets", "provider", "mcp_servers", "notify", "tokens"}
)
"""The tables among a run's options that can hold a secret, or say where one is."""

_TITLE_LENGTH = 70


@dataclass
class Record:
    """The contents of run.json."""

    agent: str
    conversation: str
    """The engine's id for the conversation."""
    agent_file: str | None = None
    """For a markdown agent named by its path: that path, from the project."""
    title: str = ""
    status: Status | Literal["running"] = "running"
    error: str | None = None
    created: str = field(default_factory=lambda: now())
    updated: str = ""
    usage: Usage = field(default_factory=Usage)
    options: dict[str, Any] = field(default_factory=dict)
    """The flags given so far, with the mode and the model, less any secret."""
    withheld: list[str] = field(default_factory=list)
    """The keys of the flags that held a secret, and must be set again to resume."""
    schema: dict[str, Any] | None = None
    approved: list[str] = field(default_factory=list)
    """The tools to which the person said "yes for this run"."""
    approved_rules: list[dict[str, Any]] = field(default_factory=list)
    """The rules to which the person said "yes to calls like this"."""
    seal: str = ""
    """Shows that the options and the approvals are this user's own."""
    rule_uses: dict[str, int] = field(default_factory=dict)
    """How many calls each rule with `times` has allowed, by its key."""
    untrusted: str | None = None
    """Where the run first got text that a stranger may have written, if it has."""
    has_refused: bool = False
    """Something was refused unasked, and no turn has finished since to report it."""
    planned_from: str | None = None
    """The mode that plan mode was entered from."""
    notes: list[str] = field(default_factory=list)
    """What the model will be told with the next message."""
    steering: list[str] = field(default_factory=list)
    """What the person has said during a turn, and the model has yet to get."""
    unsent: list[dict[str, Any]] = field(default_factory=list)
    """The content blocks and slash commands that an MCP server's failure kept from the model."""
    standing_notes: dict[str, str] = field(default_factory=dict)
    """A digest of the note from each extension or MCP server that the conversation holds."""
    forked_from: str | None = None
    damaged_lines: int = 0
    """How many unreadable lines of the conversation the person has been warned of."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / "run.json"
        stored = read_json(path, FORMAT)
        known = {f.name: stored[f.name] for f in fields(cls) if f.name in stored}
        try:
            record = cls(**{**known, "usage": Usage(**stored["usage"])})
            for moment in (record.created, record.updated):
                datetime.fromisoformat(moment)
        except (KeyError, TypeError, ValueError):
            raise UsageError(f"{path} is damaged. Restore it, or remove its folder.") from None
        return record

    @property
    def sealed(self) -> list[object]:
        """What `seal` covers. A run from before there were approved rules keeps its seal."""
        return [self.options, self.approved, *self.approved_rules]

    def drop_approvals(self) -> None:
        self.approved = []
        self.approved_rules = []

    def save(self, folder: Path, *, durably: bool) -> None:
        """Unless `durably`, a power cut may bring back the record as it was before."""
        self.updated = now()
        write = write_json if durably else rewrite_json
        write(folder / "run.json", asdict(self), FORMAT)
        note_change(folder)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def new_id(conversation: str) -> str:
    """The time in UTC, to the millisecond, and the start of a conversation's random id.

    That is enough chance that two machines never collide.
    """
    moment = datetime.now(UTC)
    return f"{moment:%Y%m%d-%H%M%S}-{moment.microsecond // 1000:03}{conversation[:6]}"


def id_pattern(conversation: str) -> str:
    """A glob for whatever id `new_id` will give."""
    return f"2???????-??????-???{conversation[:6]}"


def title_from(prompt: str) -> str:
    words = " ".join(prompt[: _TITLE_LENGTH * 10].split())
    if len(words) <= _TITLE_LENGTH:
        return words
    return f"{words[: _TITLE_LENGTH - 1]}…"
