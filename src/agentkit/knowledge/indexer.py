"""Keeping the cache in step with files that people edit by hand, at a roughly constant cost.

A folder's timestamp shows that files were added, removed or replaced. An edit in place changes only
the file's own, so each operation checks the next thousand files, and all of them after a pause.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator

from agentkit import ToolError
from agentkit.extending import write_atomically
from agentkit.knowledge.cache import Cache
from agentkit.knowledge.format import Layout
from agentkit.knowledge.model import OVERVIEW, Page

_GENERATED = "This file is generated. Edit the pages, not this."
_FILES_PER_PARTIAL_SCAN = 1000
_SECONDS_BETWEEN_FULL_SCANS = 30


class Indexer:
    """Finds the files that have changed, and updates the cache and index.md to match."""

    def __init__(self, layout: Layout, load: Callable[[str, str], Page]) -> None:
        self._layout = layout
        self._load = load
        self._known_folder_stamps: list[str | None] | None = None
        self._last_full_scan = 0.0
        self._cursor = ""
        """The next partial scan starts after the file of this name."""

    def catch_up(self, cache: Cache, *, is_new: bool) -> None:
        """Index what has changed on disk. `is_new` says that the cache was just created."""
        is_due = time.monotonic() - self._last_full_scan > _SECONDS_BETWEEN_FULL_SCANS
        folder_stamps = self._folder_stamps()
        if is_new or is_due or folder_stamps != self._known_folder_stamps:
            cached_stamps = cache.stamps()
            names = {*cached_stamps, *self._list_files()}
            self._last_full_scan = time.monotonic()
        else:
            cached_stamps = self._next_batch(cache)
            names = {*cached_stamps}
        names.add(f"{OVERVIEW}.md")
        changed = [name for name in names if self._stamp(name) != cached_stamps.get(name)]
        self._reindex(cache, changed)
        self._known_folder_stamps = folder_stamps

    def record_write(self, cache: Cache, names: Iterable[str]) -> None:
        """Index the files that the store has just written, so that they cause no full scan."""
        self._reindex(cache, names)
        self._known_folder_stamps = self._folder_stamps()

    def _next_batch(self, cache: Cache) -> dict[str, str]:
        """The cached stamps for a partial scan. After the last file, it starts over."""
        stamps = cache.stamps_after(self._cursor, _FILES_PER_PARTIAL_SCAN)
        if len(stamps) == _FILES_PER_PARTIAL_SCAN:
            self._cursor = max(stamps)
        else:
            self._cursor = ""
        return stamps

    def _reindex(self, cache: Cache, names: Iterable[str]) -> None:
        is_index_stale = False
        for name in names:
            old_line = cache.remove(name)
            new_line = self._add(cache, name)
            if new_line != old_line:
                is_index_stale = True
        if is_index_stale:
            self._write_index(cache)

    def _add(self, cache: Cache, name: str) -> str | None:
        """Cache a file as a page or as a fault. Returns its line in index.md, if it has one."""
        stamp = self._stamp(name)
        if stamp is None:
            return None
        id = self._layout.id_of(name)
        try:
            if id is None:
                raise ToolError(f"{name} needs a name of lowercase words joined by hyphens.")
            page = self._load(id, name)
        except ToolError as error:
            cache.add_fault(name, stamp, str(error))
            return None
        line = self._index_line(page, name)
        cache.add(name, stamp, page, line)
        return line

    def _index_line(self, page: Page, name: str) -> str | None:
        if page.status == "retired":
            return None
        kind = self._layout.types.get(page.id.partition("/")[0])
        title = " ".join(page.title.split())
        return f"- [{title}]({name}){page.index_note(kind)}"

    def _write_index(self, cache: Cache) -> None:
        """Write index.md with a section for each type, unless a person wrote that file."""
        path = self._layout.root / "index.md"
        old_text = ""
        if path.exists():
            old_text = path.read_text("utf-8", errors="replace")
            if _GENERATED not in old_text:
                return
        lines = ["# Index", "", _GENERATED]
        heading = ""
        for id, line in cache.listed():
            type_name = id.partition("/")[0]
            if type_name != heading:
                heading = type_name
                lines += ["", f"## {heading}", ""]
            lines.append(line)
        lines += self._other_agents_sections(old_text)
        write_atomically(path, "\n".join(lines) + "\n", mode=0o644)

    def _other_agents_sections(self, index_text: str) -> Iterator[str]:
        """The sections of index.md for types that this agent does not have."""
        own_headings = {*self._layout.types, OVERVIEW}
        for section in index_text.split("\n## ")[1:]:
            heading = section.partition("\n")[0]
            if heading not in own_headings:
                yield f"\n## {section.strip()}"

    def _list_files(self) -> list[str]:
        """The names of the markdown files in the types' folders, without hidden ones."""
        names = []
        for kind in self._layout.types.values():
            folder = self._layout.root / kind.folder
            if not folder.is_dir():
                continue
            for file in os.listdir(folder):  # noqa: PTH208
                if file.endswith(".md") and not file.startswith(".") and file.isprintable():
                    names.append(f"{kind.folder}/{file}")
        return names

    def _folder_stamps(self) -> list[str | None]:
        return [self._stamp(kind.folder) for kind in self._layout.types.values()]

    def _stamp(self, name: str) -> str | None:
        """A string that changes whenever a file or folder does. None if it is not there."""
        try:
            stat = os.stat(f"{self._layout.root}/{name}")  # noqa: PTH116 (a Path costs more than this)
        except OSError:
            return None
        return f"{stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_size}"
