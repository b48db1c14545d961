"""A page as a markdown file that a person can edit."""

import hashlib
import posixpath
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml
from pydantic_core import to_jsonable_python

from agentkit import ToolError, UsageError
from agentkit.extending import Document, read_document
from agentkit.knowledge.model import OVERVIEW, SLUG, Page, PageType, relinked

_OWN_KEYS = ("type", "title", "status")


class Layout:
    def __init__(self, root: Path, types: Sequence[PageType]) -> None:
        self.root = root
        self.types = {kind.name: kind for kind in types}
        self._by_folder = {kind.folder: kind.name for kind in types}

    def name_of(self, id: str) -> str | None:
        """A page's file, from the root. None if the id could not be a page's."""
        kind, _, slug = id.partition("/")
        if kind in self.types and re.fullmatch(SLUG, slug) and len(slug) <= 200:
            return f"{self.types[kind].folder}/{slug}.md"
        return f"{OVERVIEW}.md" if id == OVERVIEW else None

    def id_of(self, name: str) -> str | None:
        folder, _, file = name.rpartition("/")
        id = f"{self._by_folder.get(folder)}/{file.removesuffix('.md')}" if folder else OVERVIEW
        return id if self.name_of(id) == name else None

    def load(self, id: str, name: str) -> Page:
        document, here = self._document(name), posixpath.dirname(name)

        def as_id(target: str) -> str:
            named = posixpath.normpath(posixpath.join(here, unquote(target)))
            return self.id_of(named) or self.id_of(target) or target

        stored = to_jsonable_python(document.fields, fallback=str)
        heading = re.match(r"# (.+)", document.body)
        status = str(stored.get("status")).strip().lower()
        return Page(
            id,
            str(stored.get("title") or (heading[1] if heading else id.rpartition("/")[2])),
            relinked(document.body, as_id),
            {key: value for key, value in stored.items() if key not in _OWN_KEYS},
            "retired"
            if status == "retired"
            else "superseded"
            if status == "superseded"
            else "active",
            hashlib.sha256(f"{document.header}\0{document.body}".encode()).hexdigest(),
        )

    def render(self, page: Page, name: str) -> str:
        """Only the keys that changed are written afresh, so a person's keys and comments stay."""
        old = self._document(name) if page.version else Document({}, "")
        known, entries = to_jsonable_python(old.fields, fallback=str), old.entries()
        status = str(known.get("status")).strip().lower()
        today = date.today().isoformat()
        wanted = {"type": page.id.partition("/")[0], "title": page.title, "status": page.status}
        if page.status == "active" and status not in ("none", "retired", "superseded"):
            del wanted["status"]  # A word of the person's own, such as "draft".
        wanted |= {"created": today, **page.fields, "updated": today}
        for key in known.keys() - wanted.keys() - set(_OWN_KEYS):
            entries.pop(key, None)
        entries |= {key: _entry(key, v) for key, v in wanted.items() if known.get(key) != v}

        def as_path(target: str) -> str:
            other = self.name_of(target)
            return posixpath.relpath(other, posixpath.dirname(name) or ".") if other else target

        header = "\n".join(entry.strip("\n") for entry in entries.values())
        return f"---\n{header}\n---\n\n{relinked(page.content.strip(), as_path)}\n"

    def _document(self, name: str) -> Document:
        try:
            return read_document(self.root / name)
        except UsageError as error:
            raise ToolError(str(error)) from None


def _entry(key: str, value: Any) -> str:
    return yaml.safe_dump({key: value}, allow_unicode=True, width=2**20).rstrip()
