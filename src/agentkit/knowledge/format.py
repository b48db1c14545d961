"""A page as a markdown file that a person can edit."""

import hashlib
import posixpath
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

import yaml
from pydantic_core import to_jsonable_python

from agentkit import ToolError, UsageError
from agentkit.extending import Document, read_document
from agentkit.knowledge.model import OVERVIEW, SLUG, Page, PageType, rewrite_links

_RESERVED_KEYS = ("type", "title", "status")
"""The front matter that becomes attributes of a `Page`, and so is not among its fields."""


class Layout:
    """Maps page ids to files, and converts between pages and markdown.

    A file's name is its path from the root: `concept/tea` is in `concepts/tea.md`.
    """

    def __init__(self, root: Path, types: Sequence[PageType]) -> None:
        self.root = root
        self.types = {kind.name: kind for kind in types}
        self._type_by_folder = {kind.folder: kind.name for kind in types}

    def name_of(self, id: str) -> str | None:
        """The name of a page's file. None if the id is not valid."""
        if id == OVERVIEW:
            return f"{OVERVIEW}.md"
        kind, _, slug = id.partition("/")
        if kind in self.types and re.fullmatch(SLUG, slug) and len(slug) <= 200:
            return f"{self.types[kind].folder}/{slug}.md"
        return None

    def id_of(self, name: str) -> str | None:
        """The id of the page in a file. None if no page could have that file."""
        folder, _, file = name.rpartition("/")
        if not folder:
            id = OVERVIEW
        elif folder in self._type_by_folder:
            id = f"{self._type_by_folder[folder]}/{file.removesuffix('.md')}"
        else:
            return None
        if self.name_of(id) != name:
            return None
        return id

    def load(self, id: str, name: str) -> Page:
        """Read a file as a page. Links to other pages' files become links to their ids."""
        document = self._read(name)
        folder = posixpath.dirname(name)

        def as_id(target: str) -> str:
            from_root = posixpath.normpath(posixpath.join(folder, unquote(target)))
            return self.id_of(from_root) or self.id_of(target) or target

        stored = _front_matter(document)
        return Page(
            id=id,
            title=str(stored.get("title") or _default_title(id, document.body)),
            content=rewrite_links(document.body, as_id),
            fields={key: value for key, value in stored.items() if key not in _RESERVED_KEYS},
            status=_page_status(stored),
            version=hashlib.sha256(f"{document.header}\0{document.body}".encode()).hexdigest(),
        )

    def render(self, page: Page, name: str) -> str:
        """The text of a page's file. Links to ids become relative paths."""
        old = self._read(name) if page.version else Document({}, "")
        folder = posixpath.dirname(name) or "."

        def as_path(target: str) -> str:
            if target_name := self.name_of(target):
                return posixpath.relpath(target_name, folder)
            return target

        header = _render_front_matter(page, old)
        body = rewrite_links(page.content.strip(), as_path)
        return f"---\n{header}\n---\n\n{body}\n"

    def _read(self, name: str) -> Document:
        try:
            return read_document(self.root / name)
        except UsageError as error:
            raise ToolError(str(error)) from None


def _front_matter(document: Document) -> dict[str, Any]:
    """A document's fields as JSON values, so that a YAML date is a string."""
    fields: dict[str, Any] = to_jsonable_python(document.fields, fallback=str)
    return fields


def _default_title(id: str, body: str) -> str:
    """The heading that opens the body, or else the slug."""
    if heading := re.match(r"# (.+)", body):
        return heading[1]
    return id.rpartition("/")[2]


def _status_word(front_matter: dict[str, Any]) -> str:
    """The status as written, in lowercase. It is "none" if there is no status."""
    return str(front_matter.get("status")).strip().lower()


def _page_status(front_matter: dict[str, Any]) -> Literal["active", "superseded", "retired"]:
    word = _status_word(front_matter)
    if word == "retired":
        return "retired"
    if word == "superseded":
        return "superseded"
    return "active"


def _render_front_matter(page: Page, old: Document) -> str:
    """Rewrite only the keys that changed, so that a person's keys and comments stay."""
    stored = _front_matter(old)
    today = date.today().isoformat()
    wanted = {"type": page.id.partition("/")[0], "title": page.title, "status": page.status}
    if page.status == "active" and _status_word(stored) not in ("none", "retired", "superseded"):
        del wanted["status"]  # Keep a status of the person's own, such as "draft".
    wanted |= {"created": today, **page.fields, "updated": today}

    entries = old.entries()
    for key in stored:
        if key not in wanted and key not in _RESERVED_KEYS:
            entries.pop(key, None)
    for key, value in wanted.items():
        if stored.get(key) != value:
            entries[key] = _yaml_entry(key, value)
    return "\n".join(entry.strip("\n") for entry in entries.values())


def _yaml_entry(key: str, value: Any) -> str:
    return yaml.safe_dump({key: value}, allow_unicode=True, width=2**20).rstrip()
