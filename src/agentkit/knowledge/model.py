"""Pages, and what a store of them must do."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol

from agentkit import ToolError

SLUG = r"[a-z0-9]+(?:-[a-z0-9]+)*"
OVERVIEW = "overview"

# Code comes first, so that a link inside it is left alone.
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
        targets = (match[1] for match in _LINK.finditer(self.content) if match[1])
        return {target for target in targets if re.fullmatch(rf"{SLUG}/{SLUG}|{OVERVIEW}", target)}

    def index_note(self, kind: PageType | None) -> str:
        """What an index says of the page after its title."""
        shown = {
            key: self.fields.get(key) for key in (*(kind.fields if kind else ()), "superseded_by")
        }
        values = {
            k: ", ".join(map(str, v)) if isinstance(v, list) else v for k, v in shown.items() if v
        }
        text = "; ".join(f"{key}: {' '.join(str(value).split())}" for key, value in values.items())
        return f" ({text})" if text else ""


@dataclass(frozen=True)
class Hit:
    id: str
    title: str
    snippet: str


class ConflictError(ToolError):
    """A page is not as its writer last saw it."""


class KnowledgeStore(Protocol):
    """Methods may block, and may be called from any thread. `check_store` tests one."""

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


def relinked(content: str, change: Callable[[str], str]) -> str:
    return _LINK.sub(lambda match: change(match[1]) if match[1] else match[0], content)
