"""The original documents that an agent's knowledge is based on."""

import asyncio
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from agentkit import Answer, Finding, Question, ToolError, tool
from agentkit.extending import Extension, Folders
from agentkit.extensions.sources.readers import main_text, pages_of
from agentkit.extensions.sources.search import Hit, TextCache, find, query_words
from agentkit.extensions.sources.store import MAX_BYTES, Source, SourceStore, digest
from agentkit.i18n import _

_MAX_EXTRACTED_CHARACTERS = 50_000
_MAX_HITS = 20
_MAX_GAPS = 10


class Sources(Extension):
    """Tools to keep, list, search, read and retire source files."""

    def unavailable(self) -> str | None:
        return self.why_unfit(self._root, "sources_dir")

    def folders(self) -> Folders:
        return Folders(readable=[self._root])

    def prompt(self) -> str:
        folder = self._display_path("")
        return f"# Sources\nOriginals are kept in {folder}. Only the source tools change it."

    def check(self) -> Iterator[Finding]:
        try:
            for source in self._store.scan():
                if problem := self._problem_with(source):
                    path = self._display_path(source.name)
                    yield Finding("warning", f"The source {path} is {problem}.")
        except ToolError as error:
            yield Finding("error", str(error))

    def provenance(self) -> dict[str, tuple[str, bool]]:
        """Map each source's path to its original's path and whether it is current.

        This is for other extensions. A source is its own original, unless it is a markdown copy.
        """
        sources = self._readable(self._store.scan())
        replaced = {source.replaces for source in sources}
        provenance = {}
        for source in sources:
            original = self._display_path(source.text_of or source.name)
            is_current = not source.retired and source.name not in replaced
            provenance[self._display_path(source.name)] = (original, is_current)
        return provenance

    @tool(effect="read", label=lambda args: _("List the sources"))
    def list_sources(self) -> str:
        """List the originals that are kept, with where each came from."""
        if not self._root.is_dir():
            return "There are no sources yet."
        with self._store.editing() as sources:
            readable = self._readable(sources)
        return "\n".join(map(self._describe, readable)) or "There are no sources yet."

    @tool(
        effect="read", untrusted=True, label=lambda args: _("Search for {text}", text=args["query"])
    )
    def search_sources(self, query: str) -> str:
        """Find the pages inside sources, PDFs too, that hold all of some words."""
        words = query_words(query)
        if not words:
            raise ToolError("Give at least one word to search for.")
        hits, gaps = self._search(words)
        hits.sort(key=lambda found: -found[1].score)
        lines = [f"{name}, {hit.place}: {hit.excerpt}" for name, hit in hits[:_MAX_HITS]]
        if len(hits) > _MAX_HITS:
            lines.append(f"({len(hits) - _MAX_HITS} more. Add a word to narrow it.)")
        if not hits:
            lines.append("No page of a source holds all of those words.")
        lines += [f"Not searched: {gap}" for gap in gaps[:_MAX_GAPS]]
        if len(gaps) > _MAX_GAPS:
            lines.append(f"Not searched: {len(gaps) - _MAX_GAPS} more sources.")
        return "\n".join(lines)

    @tool(
        effect="write",
        label=lambda args: _("Keep {name} as a source", name=Path(args["path"]).name),
    )
    def save_to_sources(self, path: str, origin: str = "", replaces: str = "") -> str:
        """Keep a file that a tool made in this run's files folder. Returns its new path."""
        if os.sep in path:
            file = self.files.for_reading(path)
        else:
            file = self.files.for_reading(self.run.files / path)
        if not file.is_relative_to(self.run.files.resolve()):
            raise ToolError(
                f"Only files in {self.run.files} can be saved. Use request_file for others."
            )
        return self._keep(file, origin or f"run {self.run.id}", replaces)

    @tool(effect="write", untrusted=True, label=lambda args: _("Fetch {url}", url=args["url"]))
    async def download_to_sources(self, url: str) -> str:
        """Keep what an address holds. A web page also gets a markdown copy of its main text."""
        # Imported here, because an HTTP client is slow to import.
        from agentkit.extensions.sources.download import download

        found = await download(url, self.settings.web_domains, self.settings.private_domains)

        def keep() -> str:
            original = self._store.add(found.content, found.name, url)
            kept = [original]
            if found.is_page:
                text = main_text(found.content, found.encoding).encode()
                name = f"{Path(original.name).stem}.md"
                kept.append(self._store.add(text, name, url, text_of=original.name))
            return "\n".join(self._display_path(source.name) for source in kept)

        return await asyncio.to_thread(keep)

    def _which_file(self, arguments: Mapping[str, Any]) -> Question:
        return Question(_("Give the path of a file to keep as a source"), arguments["description"])

    @tool(effect="write", question=_which_file, label=lambda args: _("Ask for a file"))
    def request_file(self, description: str, answer: Answer) -> str:
        """Ask the person for a file, and keep it. Returns its new path."""
        file = self.path(answer.text)
        with suppress(ValueError):  # A terminal quotes the path of a file that is dropped on it.
            if not file.exists():
                file = self.path(" ".join(shlex.split(answer.text)))
        if not os.path.isfile(file):  # noqa: PTH113 (no error on a long name)
            return f"No file was given. The person said: {answer.text}"
        if self.files.is_denied(file):
            raise ToolError("That is a denied path, so it cannot be kept.")
        return self._keep(file, f"given as {file.name}", "")

    @tool(effect="destructive", label=lambda args: _("Retire {name}", name=args["path"]))
    def retire_source(self, path: str, reason: str) -> str:
        """Move aside a source that is wrong or unwanted."""
        self._store.retire(self._name_of(path), reason)
        return "Retired."

    @tool(effect="read", untrusted=True, label=lambda args: _("Read {path}", path=args["path"]))
    def extract_text(
        self, path: str, first: Annotated[int, Field(ge=1)] = 1, last: int | None = None
    ) -> str:
        """Read a PDF, DOCX, PPTX, XLSX or HTML file, from page `first` to page `last`."""
        pages = pages_of(self.files.for_reading(path))
        last = min(last or len(pages), len(pages))
        parts: list[str] = []
        for number in range(first, last + 1):
            if sum(map(len, parts)) > _MAX_EXTRACTED_CHARACTERS:
                parts.append(f"(To go on, set first={number}.)")
                break
            read_page = pages[number - 1]
            text = read_page().strip() or "(No text. It may be a picture.)"
            parts.append(f"--- page {number} of {len(pages)} ---\n{text}")
        return "\n".join(parts) or f"There are {len(pages)} pages."

    @cached_property
    def _root(self) -> Path:
        if self.settings.sources_dir:
            return self.path(self.settings.sources_dir)
        return self.settings.project / "sources"

    @cached_property
    def _store(self) -> SourceStore:
        return SourceStore(self._root, self.files.can_read)

    def _readable(self, sources: list[Source]) -> list[Source]:
        return [source for source in sources if self.files.can_read(self._root / source.name)]

    def _search(self, words: list[str]) -> tuple[list[tuple[str, Hit]], list[str]]:
        """The hits, each with its source, and what could not be searched."""
        sources = [source for source in self._readable(self._store.scan()) if not source.retired]
        replaced = {source.replaces for source in sources}
        have_a_copy = {source.text_of for source in sources}
        cache = TextCache(self.data_dir)
        hits = []
        gaps = []
        for source in sources:
            if source.name in have_a_copy:
                continue
            name = self._display_path(source.name)
            if source.name in replaced:
                name += " (replaced)"
            try:
                passages = cache.passages(self._root / source.name)
            except (ToolError, OSError) as error:
                gaps.append(f"{name}. {getattr(error, 'strerror', None) or error}")
                continue
            hits += [(name, hit) for hit in find(words, passages)]
            if blank := sum(1 for one in passages if one.page and not one.text.strip()):
                gaps.append(f"{name}, {blank} of {len(passages)} pages. They may be pictures.")
        return hits, gaps

    def _keep(self, file: Path, origin: str, replaces: str) -> str:
        """Copy a file into the store, and return the copy's path."""
        with file.open("rb") as opened:
            content = opened.read(MAX_BYTES + 1)
        earlier = self._name_of(replaces) if replaces else None
        source = self._store.add(content, file.name, origin, replaces=earlier)
        return self._display_path(source.name)

    def _name_of(self, path: str) -> str:
        """The store's name for a path that the model gave."""
        file = self.files.for_reading(path)
        if not file.is_relative_to(self._root):
            raise ToolError(f"{path} is not a source. See list_sources.")
        return file.relative_to(self._root).as_posix()

    def _display_path(self, name: str) -> str:
        return self.files.shown(self._root / name)

    def _problem_with(self, source: Source) -> str | None:
        path = self._root / source.name
        if source.retired or not self.files.can_read(path):
            return None
        if not path.is_file():
            return "missing"
        if digest(path) != source.sha256:
            return "changed since it was kept"
        return None

    def _describe(self, source: Source) -> str:
        """A source's line in `list_sources`."""
        notes = [f"{source.size} bytes"]
        if source.origin:
            notes.append(f"from {source.origin}")
        if source.replaces:
            notes.append(f"replaces {source.replaces}")
        if source.retired:
            notes.append(f"RETIRED {source.retired}")
        elif not (self._root / source.name).is_file():
            notes.append("MISSING")
        return f"{self._display_path(source.name)} ({'; '.join(notes)})"
