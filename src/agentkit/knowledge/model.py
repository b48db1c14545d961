"""Pages, and what a store of them must do."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol

from agentkit import ToolError

SLUG = r"[a-z0-9]+(?:-[a-z0-9]+)*"
OVERVIEW = "overview"

# Group 1 is a link's target. Code matches first, without it, so a link inside code is left alone.
_LINK = re.compile(
    r"```.*?```|`[^`\n]*`|(?<=\]\()([^()\s#]+)(?=(?:#[^()\s]*)?(?: \"[^\"\n]*\")?\))", re.DOTALL
)


@dataclass(frozen=True)
class PageType:
    """A kind of page."""

    name: str
    _: KW_ONLY
    folder: str
    description: str
    template: str = ""
    """How its content should be laid out."""
    fields: Sequence[str] = ()
    """The front matter that the model may set. The index shows these."""

    def __post_init__(self) -> None:
        if not (re.fullmatch(SLUG, self.name) and re.fullmatch(SLUG, self.folder)):
            raise ValueError("A page type's name and folder are lowercase words joined by hyphens")


@dataclass(frozen=True)
class Page:
    """One page of the wiki."""

    id: str
    """`type/slug`, or `overview`."""
    title: str
    content: str
    """Markdown, with links as `[text](id)`."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    status: Literal["active", "superseded", "retired"] = "active"
    version: str | None = None
    """Set by the store, and different after any change. None for a page that is yet to be made."""

    @property
    def links(self) -> set[str]:
        """The ids that the content links to."""
        ids = set()
        for match in _LINK.finditer(self.content):
            target = match[1]
            if target and re.fullmatch(rf"{SLUG}/{SLUG}|{OVERVIEW}", target):
                ids.add(target)
        return ids

    def index_note(self, kind: PageType | None) -> str:
        """What an index shows after the title, such as ` (aliases: sencha)`. It may be empty."""
        type_fields = kind.fields if kind else ()
        notes = []
        for key in dict.fromkeys([*type_fields, "superseded_by"]):
            if value := self.fields.get(key):
                notes.append(f"{key}: {_on_one_line(value)}")
        if not notes:
            return ""
        return f" ({'; '.join(notes)})"


@dataclass(frozen=True)
class Hit:
    """A search result."""

    id: str
    title: str
    snippet: str


class ConflictError(ToolError):
    """A page has changed since its writer read it, or already exists."""


class KnowledgeStore(Protocol):
    """Where a wiki's pages are kept. `check_store` tests an implementation.

    Methods may block, and may be called from any thread.
    """

    def read(self, id: str) -> Page | None:
        """A page of any status. Raises `ToolError` if it is there but unreadable."""

    def write(self, pages: Sequence[Page], note: str) -> None:
        """Save all or none. Raises `ConflictError` unless each `version` is the stored one."""

    def ids(self) -> list[str]:
        """The pages that are not retired, sorted."""

    def search(self, query: str, limit: int) -> list[Hit]:
        """The best matches for any of the words, blind to case and accents. None is retired."""

    def backlinks(self, id: str) -> list[str]:
        """The pages that link to one and are not retired, sorted."""

    def faults(self) -> list[str]:
        """What could not be read, and why."""


USUAL_TYPES = (
    PageType("summary", folder="summaries", description="One source, in brief", fields=("source",)),
    PageType("concept", folder="concepts", description="An idea", fields=("aliases",)),
    PageType(
        "entity",
        folder="entities",
        description="A person, body, place or thing",
        fields=("kind", "aliases"),
    ),
    PageType(
        "synthesis", folder="syntheses", description="An answer worth keeping", fields=("question",)
    ),
)


def rewrite_links(content: str, rewrite: Callable[[str], str]) -> str:
    """Pass the target of each markdown link through `rewrite`."""

    def replacement(match: re.Match[str]) -> str:
        if target := match[1]:
            return rewrite(target)
        return match[0]

    return _LINK.sub(replacement, content)


def _on_one_line(value: Any) -> str:
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return " ".join(str(value).split())
