"""The rules of the wiki, whatever store holds it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from agentkit import ToolError
from agentkit.knowledge import KnowledgeStore, Page, PageType


# No docstring: it would become part of the tool's schema.
class NewPage(BaseModel, extra="forbid"):
    type: str
    slug: str
    title: str
    content: str
    fields: dict[str, Any] = Field(default_factory=dict)


class Wiki:
    """Validates changes to pages, and then passes them to the store."""

    def __init__(
        self, store: KnowledgeStore, types: Iterable[PageType], hash_of: Callable[[str], str | None]
    ) -> None:
        self.store = store
        self.hash_of = hash_of
        self.types = {kind.name: kind for kind in types}

    def get(self, id: str) -> Page:
        """Read a page. If there is none, the error suggests similar ones."""
        page = self.store.read(id)
        if page is None:
            slug = id.rpartition("/")[2]
            similar = ", ".join(hit.id for hit in self.store.search(slug, 3))
            message = f"There is no page {id}."
            if similar:
                message += f" Perhaps: {similar}"
            raise ToolError(message)
        return page

    def create(self, drafts: Sequence[NewPage]) -> list[str]:
        """Save all the pages or none, and return their ids. They may link to each other."""
        pages = [self._page_from(draft) for draft in drafts]
        ids = [page.id for page in pages]
        if len(set(ids)) < len(ids):
            raise ToolError("Two of those pages have the same id.")
        targets: set[str] = set()
        for page in pages:
            targets |= page.links
        self._check_links(targets - set(ids))
        self.store.write(pages, f"created {', '.join(ids)}")
        return ids

    def change(self, old: Page, note: str, **changes: Any) -> None:
        """Save a page with some of its attributes replaced. `note` is the verb for the log."""
        new = replace(old, **changes)
        if old.status == new.status == "retired":
            raise ToolError(f"{old.id} is retired. Only a person can restore it.")
        # Only new links are checked, so that one already broken does not block another fix.
        self._check_links(new.links - old.links - {new.id})
        self.store.write([new], f"{note} {old.id}")

    def restore(self, id: str) -> None:
        """Make a retired or superseded page active again."""
        page = self.get(id)
        if page.status == "active":
            raise ToolError(f"{id} is neither retired nor superseded.")
        fields = dict(page.fields)
        fields.pop("reason", None)
        fields.pop("superseded_by", None)
        self.change(page, "restored", status="active", fields=fields)

    def merge_fields(
        self, kind: str, old: Mapping[str, Any], given: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Validate the given fields, and add them to the old. A summary gets its source's hash."""
        allowed = self.types[kind].fields if kind in self.types else ()
        unknown = sorted(given.keys() - set(allowed))
        if unknown:
            known = ", ".join(allowed) or "none"
            raise ToolError(f"You cannot set {', '.join(unknown)}. The fields here are: {known}.")
        fields = {**old, **given}
        if kind != "summary":
            return fields
        if not fields.get("source"):
            raise ToolError("A summary needs the field `source`: its file's path, or an address.")
        if source_hash := self.hash_of(str(fields["source"])):
            fields["source_hash"] = source_hash
        return fields

    def _page_from(self, draft: NewPage) -> Page:
        if draft.type not in self.types:
            raise ToolError(f"There is no type '{draft.type}'. They are: {', '.join(self.types)}.")
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", draft.slug) or len(draft.slug) > 100:
            raise ToolError(
                "A slug is up to 100 characters: lowercase ASCII words joined by hyphens."
            )
        fields = self.merge_fields(draft.type, {}, draft.fields)
        title = " ".join(draft.title.split()) or draft.slug
        return Page(f"{draft.type}/{draft.slug}", title, draft.content, fields)

    def _check_links(self, targets: set[str]) -> None:
        """Raise `ToolError` unless every target is a page."""
        missing = sorted(id for id in targets if self.store.read(id) is None)
        if missing:
            raise ToolError(
                f"These links lead nowhere: {', '.join(missing)}. Make them too, with `also`."
            )
