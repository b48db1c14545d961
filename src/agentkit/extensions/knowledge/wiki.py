"""The rules of the wiki, whatever store holds it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from agentkit import ToolError
from agentkit.knowledge import KnowledgeStore, Page, PageType


class NewPage(BaseModel, extra="forbid"):
    type: str
    slug: str
    title: str
    content: str
    fields: dict[str, Any] = Field(default_factory=dict)


class Wiki:
    def __init__(
        self, store: KnowledgeStore, types: Iterable[PageType], hash_of: Callable[[str], str | None]
    ) -> None:
        self.store, self.hash_of = store, hash_of
        self.types = {kind.name: kind for kind in types}

    def get(self, id: str) -> Page:
        page = self.store.read(id)
        if page is None:
            near = ", ".join(hit.id for hit in self.store.search(id.rpartition("/")[2], 3))
            raise ToolError(f"There is no page {id}.{f' Perhaps: {near}' if near else ''}")
        return page

    def create(self, drafts: Sequence[NewPage]) -> list[str]:
        pages = [self._drafted(draft) for draft in drafts]
        ids = [page.id for page in pages]
        if len(set(ids)) < len(ids):
            raise ToolError("Two of those pages have the same id.")
        self._require_targets({link for page in pages for link in page.links} - set(ids))
        self.store.write(pages, f"created {', '.join(ids)}")
        return ids

    def change(self, old: Page, note: str, **changes: Any) -> None:
        new = replace(old, **changes)
        if old.status == new.status == "retired":
            raise ToolError(f"{old.id} is retired. Only a person can restore it.")
        # A link that was already broken does not stand in the way of mending something else.
        self._require_targets(new.links - old.links - {new.id})
        self.store.write([new], f"{note} {old.id}")

    def restore(self, id: str) -> None:
        page = self.get(id)
        if page.status == "active":
            raise ToolError(f"{id} is neither retired nor superseded.")
        kept = {k: v for k, v in page.fields.items() if k not in ("reason", "superseded_by")}
        self.change(page, "restored", status="active", fields=kept)

    def with_fields(
        self, kind: str, old: Mapping[str, Any], given: Mapping[str, Any]
    ) -> dict[str, Any]:
        allowed = self.types[kind].fields if kind in self.types else ()
        if unknown := sorted(given.keys() - set(allowed)):
            known = ", ".join(allowed) or "none"
            raise ToolError(f"You cannot set {', '.join(unknown)}. The fields here are: {known}.")
        fields = {**old, **given}
        if kind == "summary" and not fields.get("source"):
            raise ToolError("A summary needs the field `source`: its file's path, or an address.")
        if kind == "summary" and (source_hash := self.hash_of(str(fields["source"]))):
            fields["source_hash"] = source_hash
        return fields

    def _drafted(self, draft: NewPage) -> Page:
        if draft.type not in self.types:
            raise ToolError(f"There is no type '{draft.type}'. They are: {', '.join(self.types)}.")
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", draft.slug) or len(draft.slug) > 100:
            raise ToolError(
                "A slug is up to 100 characters: lowercase ASCII words joined by hyphens."
            )
        fields = self.with_fields(draft.type, {}, draft.fields)
        return Page(
            f"{draft.type}/{draft.slug}",
            " ".join(draft.title.split()) or draft.slug,
            draft.content,
            fields,
        )

    def _require_targets(self, ids: set[str]) -> None:
        if missing := sorted(id for id in ids if self.store.read(id) is None):
            raise ToolError(
                f"These links lead nowhere: {', '.join(missing)}. Make them too, with `also`."
            )
