"""The originals that an agent's knowledge rests on."""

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
from agentkit.extensions.sources.shelf import MAX_BYTES, Shelf, Source, digest
from agentkit.i18n import _

_EXTRACTED_CHARACTERS = 50_000


class Sources(Extension):
    def unavailable(self) -> str | None:
        return self.why_unfit(self._root, "sources_dir")

    def folders(self) -> Folders:
        return Folders(readable=[self._root])

    def prompt(self) -> str:
        return (
            f"# Sources\nOriginals are kept in {self._shown('')}. Only the source tools change it."
        )

    def check(self) -> Iterator[Finding]:
        try:
            for source in self._shelf.survey():
                if state := self._trouble(source):
                    yield Finding("warning", f"The source {self._shown(source.name)} is {state}.")
        except ToolError as damage:
            yield Finding("error", str(damage))

    def standing(self) -> dict[str, tuple[str, bool]]:
        """For other extensions: each source's path, its original's, and whether it is current."""
        sources = [s for s in self._shelf.survey() if self.files.can_read(self._root / s.name)]
        replaced = {source.replaces for source in sources}
        return {
            self._shown(s.name): (
                self._shown(s.text_of or s.name),
                not (s.retired or s.name in replaced),
            )
            for s in sources
        }

    @tool(effect="read", label=lambda a: _("List the sources"))
    def list_sources(self) -> str:
        """List the originals that are kept, with where each came from."""
        if not self._root.is_dir():
            return "There are no sources yet."
        with self._shelf.changing() as sources:
            shown = [s for s in sources if self.files.can_read(self._root / s.name)]
        return "\n".join(map(self._line, shown)) or "There are no sources yet."

    @tool(effect="write", label=lambda a: _("Keep {name} as a source", name=Path(a["path"]).name))
    def save_to_sources(self, path: str, origin: str = "", replaces: str = "") -> str:
        """Keep a file that a tool made in this run's files folder. Returns its new path."""
        file = self.files.for_reading(path if os.sep in path else self.run.files / path)
        if not file.is_relative_to(self.run.files.resolve()):
            raise ToolError(
                f"Only files in {self.run.files} can be saved. Use request_file for others."
            )
        return self._keep(file, origin or f"run {self.run.id}", replaces)

    @tool(effect="write", label=lambda a: _("Fetch {url}", url=a["url"]))
    async def download_to_sources(self, url: str) -> str:
        """Keep what an address holds. A web page also gets a markdown copy of its main text."""
        from agentkit.extensions.sources.download import (
            download,
        )  # An HTTP client is slow to import.

        found = await download(url, self.settings.web_domains, self.settings.private_domains)

        def keep() -> str:
            kept = [self._shelf.add(found.content, found.name, url)]
            if found.is_page:
                text, page = main_text(found.content, found.encoding).encode(), kept[0].name
                kept.append(self._shelf.add(text, f"{Path(page).stem}.md", url, text_of=page))
            return "\n".join(self._shown(source.name) for source in kept)

        return await asyncio.to_thread(keep)

    def _which_file(self, arguments: Mapping[str, Any]) -> Question:
        return Question(_("Give the path of a file to keep as a source"), arguments["description"])

    @tool(effect="write", question=_which_file, label=lambda a: _("Ask for a file"))
    def request_file(self, description: str, answer: Answer) -> str:
        """Ask the person for a file, and keep it. Returns its new path."""
        file = self.path(answer.text)
        with suppress(ValueError):  # A terminal quotes the path of a file that is dropped on it.
            file = file if file.exists() else self.path(" ".join(shlex.split(answer.text)))
        if not os.path.isfile(file):  # noqa: PTH113 (no error on a long name)
            return f"No file was given. The person said: {answer.text}"
        if self.files.is_denied(file):
            raise ToolError("That is a denied path, so it cannot be kept.")
        return self._keep(file, f"given as {file.name}", "")

    @tool(effect="destructive", label=lambda a: _("Retire {name}", name=a["path"]))
    def retire_source(self, path: str, reason: str) -> str:
        """Move aside a source that is wrong or unwanted."""
        self._shelf.retire(self._name_of(path), reason)
        return "Retired."

    @tool(effect="read", label=lambda a: _("Read {path}", path=a["path"]))
    def extract_text(
        self, path: str, first: Annotated[int, Field(ge=1)] = 1, last: int | None = None
    ) -> str:
        """Read a PDF, DOCX, PPTX, XLSX or HTML file, from page `first` to page `last`."""
        pages, parts = pages_of(self.files.for_reading(path)), list[str]()
        for number in range(first, min(last or len(pages), len(pages)) + 1):
            if sum(map(len, parts)) > _EXTRACTED_CHARACTERS:
                parts.append(f"(To go on, set first={number}.)")
                break
            text = pages[number - 1]().strip() or "(No text. It may be a picture.)"
            parts.append(f"--- page {number} of {len(pages)} ---\n{text}")
        return "\n".join(parts) or f"There are {len(pages)} pages."

    @cached_property
    def _root(self) -> Path:
        given = self.settings.sources_dir
        return self.path(given) if given else self.settings.project / "sources"

    @cached_property
    def _shelf(self) -> Shelf:
        return Shelf(self._root, self.files.can_read)

    def _keep(self, file: Path, origin: str, replaces: str) -> str:
        with file.open("rb") as opened:
            content = opened.read(MAX_BYTES + 1)
        earlier = self._name_of(replaces) if replaces else None
        return self._shown(self._shelf.add(content, file.name, origin, replaces=earlier).name)

    def _name_of(self, path: str) -> str:
        file = self.files.for_reading(path)
        if not file.is_relative_to(self._root):
            raise ToolError(f"{path} is not a source. See list_sources.")
        return file.relative_to(self._root).as_posix()

    def _shown(self, name: str) -> str:
        return self.files.shown(self._root / name)

    def _trouble(self, source: Source) -> str | None:
        path = self._root / source.name
        if source.retired or not self.files.can_read(path):
            return None
        if not path.is_file():
            return "missing"
        return "changed since it was kept" if digest(path) != source.sha256 else None

    def _line(self, source: Source) -> str:
        notes = {"from": source.origin, "replaces": source.replaces, "RETIRED": source.retired}
        is_missing = not (source.retired or (self._root / source.name).is_file())
        about = "".join(f"; {key} {value}" for key, value in notes.items() if value)
        return f"{self._shown(source.name)} ({source.size} bytes{about}{'; MISSING' * is_missing})"
