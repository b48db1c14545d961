"""A wiki that grows with each run."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from agentkit import Finding, ToolError, UsageError, tool
from agentkit.extending import Extension, Folders
from agentkit.extensions.knowledge.health import problems
from agentkit.extensions.knowledge.wiki import NewPage, Wiki
from agentkit.i18n import _
from agentkit.knowledge import USUAL_TYPES, FileStore, Page

_INDEX_PAGE = 200
_BACKLINKS_SHOWN = 50


class Knowledge(Extension):
    plugin_root = Path(__file__).with_name("plugin")

    def __init__(self) -> None:
        self._seen: dict[str, str | None] = {}
        """The version of each page as this session last read or wrote it."""

    def unavailable(self) -> str | None:
        return self.why_unfit(self._root, "knowledge_dir")

    def folders(self) -> Folders:
        return Folders(private=[self._root])

    def prompt(self) -> str:
        types = (
            f"- {t.name} ({', '.join(t.fields) or 'no fields'}): {t.description}. {t.template}"
            for t in self.wiki.types.values()
        )
        return "\n".join(
            [
                "# Knowledge",
                "You keep a wiki that outlasts this run. Search it before you answer or add to it. "
                "A page's id is type/slug, and a link is [text](id). The page `overview` is yours.",
                *types,
            ]
        )

    def check(self) -> Iterator[Finding]:
        try:
            yield from (Finding("warning", problem) for problem in self.problems())
        except (ToolError, UsageError) as error:
            yield Finding("error", str(error))

    @cached_property
    def wiki(self) -> Wiki:
        own = self.agent.page_types
        store = self.agent.knowledge_store() or FileStore(
            self._root, own, lambda p: not self.files.is_denied(p)
        )
        return Wiki(store, [*USUAL_TYPES, *own], self._hash_of)

    def problems(self) -> list[str]:
        standing = getattr(self.extensions.get("sources"), "standing", dict)
        return list(problems(self.wiki, standing()))

    @tool(effect="read", label=lambda a: _("List the wiki"))
    def knowledge_index(self, type: str = "", offset: Annotated[int, Field(ge=0)] = 0) -> str:
        """List the pages, by type."""
        ids = [id for id in self.wiki.store.ids() if type in ("", id.partition("/")[0])]
        lines = []
        for page in filter(None, map(self.wiki.store.read, ids[offset : offset + _INDEX_PAGE])):
            about = page.index_note(self.wiki.types.get(page.id.partition("/")[0]))
            lines.append(f"{page.id}: {page.title}{about}")
        if offset + _INDEX_PAGE < len(ids):
            lines.append(f"({len(ids)} in all. For more, set offset={offset + _INDEX_PAGE}.)")
        return "\n".join(lines) or "There are no pages yet."

    @tool(effect="read", label=lambda a: _("Search the wiki for {text}", text=a["query"]))
    def knowledge_search(self, query: str, limit: Annotated[int, Field(ge=1, le=50)] = 8) -> str:
        """Find pages by any of some words, best first."""
        hits = self.wiki.store.search(query, limit)
        return "\n".join(f"{h.id}: {h.title}\n  {h.snippet}" for h in hits) or "No page matches."

    @tool(effect="read", label=lambda a: _("Read {path}", path=a["page"]))
    def knowledge_read(self, page: str) -> str:
        """Read a page, with its fields and the pages that link to it."""
        found, links = self.wiki.get(page), self.wiki.store.backlinks(page)
        self._seen[page] = found.version
        fields = json.dumps({"status": found.status, **found.fields}, ensure_ascii=False)
        more = f" and {len(links) - _BACKLINKS_SHOWN} more" if len(links) > _BACKLINKS_SHOWN else ""
        linked = ", ".join(links[:_BACKLINKS_SHOWN]) or "none"
        return (
            f"{found.id}: {found.title}\n{fields}\nLinked from: {linked}{more}\n\n{found.content}"
        )

    @tool(effect="write", label=lambda a: _("Write {path}", path=f"{a['type']}/{a['slug']}"))
    def knowledge_create(
        self,
        type: str,
        slug: str,
        title: str,
        content: str,
        fields: dict[str, Any] | None = None,
        also: Sequence[NewPage] = (),
    ) -> str:
        """Add a page. `also` holds more, which may link to each other. All go in, or none."""
        first = NewPage(type=type, slug=slug, title=title, content=content, fields=fields or {})
        ids = self.wiki.create([first, *also])
        self._seen |= {id: self.wiki.get(id).version for id in ids}
        return f"Created {', '.join(ids)}."

    @tool(effect="write", label=lambda a: _("Edit {path}", path=a["page"]))
    def knowledge_edit(self, page: str, old_text: str, new_text: str) -> str:
        """Replace text that occurs exactly once in a page."""
        old = self.wiki.get(page)
        if (count := old.content.count(old_text)) != 1:
            raise ToolError(f"That text occurs {count} times in {page}. It must occur once.")
        return self._change(old, "edited", content=old.content.replace(old_text, new_text))

    @tool(effect="write", label=lambda a: _("Write {path}", path=a["page"]))
    def knowledge_rewrite(
        self, page: str, content: str, fields: dict[str, Any] | None = None
    ) -> str:
        """Replace all the content of a page that you have read."""
        is_first = page == "overview" and self.wiki.store.read(page) is None
        old = Page(page, "Overview", "") if is_first else self.wiki.get(page)
        if self._seen.get(page) != old.version:
            raise ToolError(
                f"{page} has changed since you read it, or you have not. Read it first."
            )
        merged = self.wiki.with_fields(page.partition("/")[0], old.fields, fields or {})
        return self._change(old, "rewrote", content=content, fields=merged)

    @tool(effect="write", label=lambda a: _("Edit {path}", path=a["page"]))
    def knowledge_supersede(self, page: str, by: str, reason: str) -> str:
        """Mark a page as replaced by a newer one. It can still be found."""
        old, newer = self.wiki.get(page), self.wiki.get(by)
        if newer.id == old.id or newer.status != "active" or old.status == "retired":
            raise ToolError("A page in use can be superseded only by another, active one.")
        fields = {**old.fields, "superseded_by": by, "reason": reason}
        return self._change(old, "superseded", status="superseded", fields=fields)

    @tool(effect="destructive", label=lambda a: _("Retire {name}", name=a["page"]))
    def knowledge_retire(self, page: str, reason: str) -> str:
        """Take a wrong page out of the index and of search."""
        old = self.wiki.get(page)
        return self._change(
            old, "retired", status="retired", fields={**old.fields, "reason": reason}
        )

    @tool(effect="read", label=lambda a: _("Check the wiki"))
    def knowledge_check(self) -> str:
        """Find broken links, orphans, unreadable pages, and sources that need a summary."""
        return "\n".join(self.problems()) or "Nothing is wrong."

    @cached_property
    def _root(self) -> Path:
        given = self.settings.knowledge_dir
        return self.path(given) if given else self.settings.project / "knowledge"

    def _change(self, old: Page, note: str, **changes: Any) -> str:
        self.wiki.change(old, note, **changes)
        if self._seen.get(old.id) == old.version:
            self._seen[old.id] = self.wiki.get(old.id).version
        return f"{note.title()} {old.id}."

    def _hash_of(self, source: str) -> str | None:
        try:
            with self.files.for_reading(source).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except (OSError, ToolError):  # An address, or a file that has gone.
            return None
