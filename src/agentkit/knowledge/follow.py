"""Keeping the cache in step with files that people edit by hand, at a cost that stays level.

A folder's own time shows files that came, went or were replaced. An edit in place shows only in the
file's, so each operation looks at the next thousand files, and at all of them after a pause.
"""

import os
import time
from collections.abc import Callable, Iterable

from agentkit import ToolError
from agentkit.extending import write_atomically
from agentkit.knowledge.cache import Cache
from agentkit.knowledge.format import Layout
from agentkit.knowledge.model import OVERVIEW, Page

_GENERATED = "This file is generated. Edit the pages, not this."
_FILES_A_LOOK = 1000
_SECONDS_BETWEEN_FULL_LOOKS = 30


class Follower:
    def __init__(self, layout: Layout, load: Callable[[str, str], Page]) -> None:
        self._layout, self._load = layout, load
        self._folders: list[str | None] | None = None
        self._looked_at_all = 0.0
        self._reached = ""

    def catch_up(self, cache: Cache, *, is_new: bool) -> None:
        is_due = time.monotonic() - self._looked_at_all > _SECONDS_BETWEEN_FULL_LOOKS
        folders, names = self._folder_stamps(), list[str]()
        if is_new or is_due or folders != self._folders:
            known, names = cache.stamps(), self._names()
            self._looked_at_all = time.monotonic()
        else:
            known = cache.stamps_after(self._reached, _FILES_A_LOOK)
            self._reached = max(known) if len(known) == _FILES_A_LOOK else ""
        every = {*known, *names, f"{OVERVIEW}.md"}
        self.update(cache, [name for name in every if self._stamp(name) != known.get(name)])
        self._folders = folders

    def wrote(self, cache: Cache, names: Iterable[str]) -> None:
        self.update(cache, names)
        self._folders = self._folder_stamps()

    def update(self, cache: Cache, names: Iterable[str]) -> None:
        changes = [cache.forget(name) != self._add(cache, name) for name in names]
        if any(changes):
            self._write_index(cache)

    def _add(self, cache: Cache, name: str) -> str | None:
        """Returns the page's line in the index."""
        stamp, id = self._stamp(name), self._layout.id_of(name)
        if stamp is None:
            return None
        try:
            if id is None:
                raise ToolError(f"{name} needs a name of lowercase words joined by hyphens.")
            page = self._load(id, name)
        except ToolError as error:
            cache.add_fault(name, stamp, str(error))
            return None
        kind = self._layout.types.get(id.partition("/")[0])
        line = f"- [{' '.join(page.title.split())}]({name}){page.index_note(kind)}"
        cache.add(name, stamp, page, None if page.status == "retired" else line)
        return None if page.status == "retired" else line

    def _write_index(self, cache: Cache) -> None:
        path, lines, heading = self._layout.root / "index.md", ["# Index", "", _GENERATED], ""
        old = path.read_text("utf-8", errors="replace") if path.exists() else _GENERATED
        if _GENERATED not in old:
            return  # It is a person's own.
        for id, line in cache.listed():
            if heading != (heading := id.partition("/")[0]):
                lines += ["", f"## {heading}", ""]
            lines.append(line)
        own = {*self._layout.types, OVERVIEW}  # The other sections are other agents'.
        lines += [
            f"\n## {s.strip()}" for s in old.split("\n## ")[1:] if s.split("\n")[0] not in own
        ]
        write_atomically(path, "\n".join(lines) + "\n", mode=0o644)

    def _names(self) -> list[str]:
        folders = (self._layout.root / kind.folder for kind in self._layout.types.values())
        found = (f"{f.name}/{name}" for f in folders if f.is_dir() for name in os.listdir(f))  # noqa: PTH208
        return [
            name
            for name in found
            if name.endswith(".md") and "/." not in name and name.isprintable()
        ]

    def _folder_stamps(self) -> list[str | None]:
        return [self._stamp(kind.folder) for kind in self._layout.types.values()]

    def _stamp(self, name: str) -> str | None:
        try:
            stat = os.stat(f"{self._layout.root}/{name}")  # noqa: PTH116 (a Path costs more than this)
        except OSError:
            return None
        return f"{stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_size}"
