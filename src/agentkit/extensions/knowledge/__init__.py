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
from agentkit.extensions.knowledge.health import find_problems
from agentkit.extensions.knowledge.wiki import NewPage, Wiki
from agentkit.i18n import _
from agentkit.knowledge import USUAL_TYPES, FileStore, Page

_PAGES_PER_LISTING = 200
_BACKLINKS_SHOWN = 50


class Knowledge(Extension):
    """Tools to read and write a wiki that outlasts the run."""

    plugin_root = Path(__file__).with_name("plugin")

    def __init__(self) -> None:
        self._seen_versions: dict[str, str | None] = {}
        """The version of each page as this session last read or wrote it."""

    def unavailable(self) -> str | None:
        return self.why_unfit(self._root, "knowledge_dir")

    def folders(self) -> Folders:
        return Folders(private=[self._root])

    def prompt(self) -> str:
        lines = [
            "# Knowledge",
            "You keep a wiki that outlasts this run. Search it before you answer or add to it. "
            "A page's id is type/slug, and a link is [text](id). The page `overview` is yours.",
        ]
        for kind in self.wiki.types.values():
            fields = ", ".join(kind.fields) or "no fields"
            lines.append(f"- {kind.name} ({fields}): {kind.description}. {kind.template}")
        return "\n".join(lines)

    def check(self) -> Iterator[Finding]:
        try:
            for problem in self.problems():
                yield Finding("warning", problem)
        except (ToolError, UsageError) as error:
            yield Finding("error", str(error))

    @cached_property
    def wiki(self) -> Wiki:
        """The wiki, in the agent's own store if it has one, and otherwise in markdown files."""
        own_types = self.agent.page_types
        store = self.agent.knowledge_store()
        if not store:
            store = FileStore(self._root, own_types, lambda path: not self.files.is_denied(path))
        return Wiki(store, [*USUAL_TYPES, *own_types], self._hash_of)

    def problems(self) -> list[str]:
        """What is wrong in the wiki. Sources are checked too, if that extension is on."""
        provenance = getattr(self.extensions.get("sources"), "provenance", dict)
        return list(find_problems(self.wiki, provenance()))

    @tool(effect="read", label=lambda args: _("List the wiki"))
    def knowledge_index(self, type: str = "", offset: Annotated[int, Field(ge=0)] = 0) -> str:
        """List the pages, by type."""
        ids = self.wiki.store.ids()
        if type:
            ids = [id for id in ids if _type_of(id) == type]
        end = offset + _PAGES_PER_LISTING
        lines = []
        for id in ids[offset:end]:
            if page := self.wiki.store.read(id):
                note = page.index_note(self.wiki.types.get(_type_of(page.id)))
                lines.append(f"{page.id}: {page.title}{note}")
        if end < len(ids):
            lines.append(f"({len(ids)} in all. For more, set offset={end}.)")
        return "\n".join(lines) or "There are no pages yet."

    @tool(effect="read", label=lambda args: _("Search the wiki for {text}", text=args["query"]))
    def knowledge_search(self, query: str, limit: Annotated[int, Field(ge=1, le=50)] = 8) -> str:
        """Find pages by any of some words, best first."""
        hits = self.wiki.store.search(query, limit)
        entries = [f"{hit.id}: {hit.title}\n  {hit.snippet}" for hit in hits]
        return "\n".join(entries) or "No page matches."

    @tool(effect="read", label=lambda args: _("Read {path}", path=args["page"]))
    def knowledge_read(self, page: str) -> str:
        """Read a page, with its fields and the pages that link to it."""
        found = self.wiki.get(page)
        backlinks = self.wiki.store.backlinks(page)
        self._seen_versions[page] = found.version
        fields = json.dumps({"status": found.status, **found.fields}, ensure_ascii=False)
        linked = ", ".join(backlinks[:_BACKLINKS_SHOWN]) or "none"
        if len(backlinks) > _BACKLINKS_SHOWN:
            linked += f" and {len(backlinks) - _BACKLINKS_SHOWN} more"
        return f"{found.id}: {found.title}\n{fields}\nLinked from: {linked}\n\n{found.content}"

    @tool(
        effect="write", label=lambda args: _("Write {path}", path=f"{args['type']}/{args['slug']}")
    )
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
        self._seen_versions |= {id: self.wiki.get(id).version for id in ids}
        return f"Created {', '.join(ids)}."

    @tool(effect="write", label=lambda args: _("Edit {path}", path=args["page"]))
    def knowledge_edit(self, page: str, old_text: str, new_text: str) -> str:
        """Replace text that occurs exactly once in a page."""
        old = self.wiki.get(page)
        count = old.content.count(old_text)
        if count != 1:
            raise ToolError(f"That text occurs {count} times in {page}. It must occur once.")
        return self._change(old, "edited", content=old.content.replace(old_text, new_text))

    @tool(effect="write", label=lambda args: _("Write {path}", path=args["page"]))
    def knowledge_rewrite(
        self, page: str, content: str, fields: dict[str, Any] | None = None
    ) -> str:
        """Replace all the content of a page that you have read."""
        if page == "overview" and self.wiki.store.read(page) is None:
            old = Page(page, "Overview", "")
        else:
            old = self.wiki.get(page)
        if self._seen_versions.get(page) != old.version:
            raise ToolError(
                f"{page} has changed since you read it, or you have not. Read it first."
            )
        merged = self.wiki.merge_fields(_type_of(page), old.fields, fields or {})
        return self._change(old, "rewrote", content=content, fields=merged)

    @tool(effect="write", label=lambda args: _("Edit {path}", path=args["page"]))
    def knowledge_supersede(self, page: str, by: str, reason: str) -> str:
        """Mark a page as replaced by a newer one. It can still be found."""
        old = self.wiki.get(page)
        newer = self.wiki.get(by)
        if newer.id == old.id or newer.status != "active" or old.status == "retired":
            raise ToolError("A page in use can be superseded only by another, active one.")
        fields = {**old.fields, "superseded_by": by, "reason": reason}
        return self._change(old, "superseded", status="superseded", fields=fields)

    @tool(effect="destructive", label=lambda args: _("Retire {name}", name=args["page"]))
    def knowledge_retire(self, page: str, reason: str) -> str:
        """Take a wrong page out of the index and of search."""
        old = self.wiki.get(page)
        fields = {**old.fields, "reason": reason}
        return self._change(old, "retired", status="retired", fields=fields)

    @tool(effect="read", label=lambda args: _("Check the wiki"))
    def knowledge_check(self) -> str:
        """Find broken links, orphans, unreadable pages, and sources that need a summary."""
        return "\n".join(self.problems()) or "Nothing is wrong."

    @cached_property
    def _root(self) -> Path:
        if self.settings.knowledge_dir:
            return self.path(self.settings.knowledge_dir)
        return self.settings.project / "knowledge"

    def _change(self, old: Page, note: str, **changes: Any) -> str:
        """Change a page. The new version counts as read only if the old one had been."""
        self.wiki.change(old, note, **changes)
        if self._seen_versions.get(old.id) == old.version:
            self._seen_versions[old.id] = self.wiki.get(old.id).version
        return f"{note.title()} {old.id}."

    def _hash_of(self, source: str) -> str | None:
        """The SHA-256 of a source file, or None if it cannot be read."""
        try:
            with self.files.for_reading(source).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except (OSError, ToolError):  # A URL, or a file that has gone.
            return None


def _type_of(id: str) -> str:
    return id.partition("/")[0]
