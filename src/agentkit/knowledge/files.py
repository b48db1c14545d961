"""The default store: markdown files in a folder."""

import hashlib
import sqlite3
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from agentkit import ToolError
from agentkit.extending import read_json, write_atomically, write_json
from agentkit.knowledge.cache import Cache
from agentkit.knowledge.follow import Follower
from agentkit.knowledge.format import Layout
from agentkit.knowledge.model import USUAL_TYPES, ConflictError, Hit, Page, PageType
from agentkit.knowledge.words import snippet

T = TypeVar("T")

FORMAT = 1
MAX_PAGE_BYTES = 2**20


class FileStore:
    """A `KnowledgeStore` that is safe between processes, and follows edits made by hand.

    `types` are those beside the usual four. A page for which `may_use` is false does not show.
    """

    def __init__(
        self,
        root: Path,
        types: Sequence[PageType] = (),
        may_use: Callable[[Path], bool] = lambda path: True,
    ) -> None:
        self._layout = Layout(root.resolve(), [*USUAL_TYPES, *types])
        self.root, self.types = self._layout.root, self._layout.types
        self._may_use = may_use
        self._follower = Follower(self._layout, self._load)
        self._state = self.root / ".cache"

    def read(self, id: str) -> Page | None:
        name = self._layout.name_of(id)
        if name is None or not (self.root / name).exists():
            return None
        if not self._may_use(self.root / name):
            raise ToolError(f"{id} is a denied path.")
        return self._load(id, name)

    def write(self, pages: Sequence[Page], note: str) -> None:
        written: dict[str, str] = {}

        def save(cache: Cache) -> Iterable[str]:
            if not written:  # A damaged cache has this called twice.
                written.update(map(self._rendered, pages))
                if len(written) > 1:  # Should this process die part-way, the next finishes the job.
                    write_json(self._state / "pending.json", {"pages": written}, FORMAT)
                self._put(written)
                when = datetime.now().astimezone().isoformat(" ", "minutes")
                with self._own(self.root / "log.md").open("a", encoding="utf-8") as log:
                    log.write(f"- {when} {' '.join(note.split())}\n")
            self._follower.wrote(cache, written)
            return written

        self.root.mkdir(parents=True, exist_ok=True)
        self._with_cache(save)

    def ids(self) -> list[str]:
        return self._shown(self._with_cache(lambda cache: [id for id, _ in cache.listed()]))

    def search(self, query: str, limit: int) -> list[Hit]:
        hits = []
        for id in self._with_cache(lambda cache: cache.search(query, limit)):
            with suppress(ToolError):
                if (page := self.read(id)) and page.status != "retired":
                    hits.append(Hit(id, page.title, snippet(page.content, query)))
        return hits

    def backlinks(self, id: str) -> list[str]:
        return self._shown(self._with_cache(lambda cache: cache.backlinks(id)))

    def faults(self) -> list[str]:
        found = self._with_cache(lambda cache: cache.faults())
        return sorted(fault for name, fault in found if self._may_use(self.root / name))

    def _shown(self, ids: list[str]) -> list[str]:
        return [
            id for id in ids if (n := self._layout.name_of(id)) and self._may_use(self.root / n)
        ]

    def _load(self, id: str, name: str) -> Page:
        self._own(self.root / name)
        return self._layout.load(id, name)

    def _own(self, path: Path) -> Path:
        if not path.resolve().is_relative_to(self.root):
            raise ToolError(f"{path} is a link that leads out of the knowledge folder.")
        return path

    def _rendered(self, page: Page) -> tuple[str, str]:
        name = self._layout.name_of(page.id)
        if name is None or not self._may_use(self._own(self.root / name)):
            raise ToolError(f"'{page.id}' cannot be a page here.")
        current = self.read(page.id)
        if (current.version if current else None) != page.version:
            raise ConflictError(
                f"{page.id} has changed. Read it again."
                if page.version
                else f"{page.id} already exists."
            )
        text = self._layout.render(page, name)
        if len(text.encode()) > MAX_PAGE_BYTES:
            raise ToolError(f"{page.id} would be over 1 MiB. Split it.")
        return name, text

    def _put(self, texts: dict[str, str]) -> None:
        for name, text in texts.items():
            path = self._own(self.root / name)
            path.parent.mkdir(exist_ok=True)
            write_atomically(
                path, text, mode=stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644
            )
        (self._state / "pending.json").unlink(missing_ok=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._own(self._state).mkdir(exist_ok=True)
        with FileLock(self._own(self._state / "lock")):
            marker, pending = self.root / ".format.json", self._state / "pending.json"
            if marker.exists():
                read_json(marker, FORMAT)
            else:
                write_json(marker, {}, FORMAT)
            if not (self._state / ".gitignore").exists():
                write_atomically(self._state / ".gitignore", "*\n")
            if pending.exists():
                left = read_json(pending, FORMAT)["pages"]
                self._put(
                    {
                        n: t
                        for n, t in left.items()
                        if self._layout.id_of(n) and not (self.root / n).exists()
                    }
                )
            yield

    def _with_cache(self, use: Callable[[Cache], Iterable[T]]) -> list[T]:
        if not self.root.is_dir():
            return []
        # Agents with other types see other pages, so each set of types has its own.
        types = hashlib.sha256(repr(self.types).encode()).hexdigest()[:8]
        path = self._own(self._state / f"index-1-{types}.sqlite")
        with self._locked():
            try:
                return self._using(path, use)
            except sqlite3.DatabaseError:
                path.unlink()
                return self._using(path, use)

    def _using(self, path: Path, use: Callable[[Cache], Iterable[T]]) -> list[T]:
        is_new = not path.exists()
        cache = Cache(path)
        with closing(cache.db), cache.db:
            self._follower.catch_up(cache, is_new=is_new)
            return list(use(cache))
