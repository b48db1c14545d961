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
from agentkit.knowledge.format import Layout
from agentkit.knowledge.indexer import Indexer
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
        self.root = self._layout.root
        self.types = self._layout.types
        self._may_use = may_use
        self._indexer = Indexer(self._layout, self._load)
        self._cache_dir = self.root / ".cache"
        self._journal = self._cache_dir / "pending.json"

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
            if not written:  # If the cache is damaged, this function is called a second time.
                written.update(map(self._render, pages))
                if len(written) > 1:  # Should this process die part-way, the next finishes the job.
                    write_json(self._journal, {"pages": written}, FORMAT)
                self._write_files(written)
                self._append_to_log(note)
            self._indexer.record_write(cache, written)
            return written

        self.root.mkdir(parents=True, exist_ok=True)
        self._with_cache(save)

    def ids(self) -> list[str]:
        listed = self._with_cache(Cache.listed)
        return self._visible(id for id, _line in listed)

    def search(self, query: str, limit: int) -> list[Hit]:
        hits = []
        for id in self._with_cache(lambda cache: cache.search(query, limit)):
            with suppress(ToolError):
                page = self.read(id)
                if page and page.status != "retired":
                    hits.append(Hit(id, page.title, snippet(page.content, query)))
        return hits

    def backlinks(self, id: str) -> list[str]:
        return self._visible(self._with_cache(lambda cache: cache.backlinks(id)))

    def faults(self) -> list[str]:
        faults = []
        for name, fault in self._with_cache(Cache.faults):
            if self._may_use(self.root / name):
                faults.append(fault)
        return sorted(faults)

    def _visible(self, ids: Iterable[str]) -> list[str]:
        """Leave out the pages whose files may not be used."""
        visible = []
        for id in ids:
            name = self._layout.name_of(id)
            if name and self._may_use(self.root / name):
                visible.append(id)
        return visible

    def _load(self, id: str, name: str) -> Page:
        self._require_inside(self.root / name)
        return self._layout.load(id, name)

    def _require_inside(self, path: Path) -> Path:
        """Return the path, unless a symlink takes it outside the root."""
        if not path.resolve().is_relative_to(self.root):
            raise ToolError(f"{path} is a link that leads out of the knowledge folder.")
        return path

    def _render(self, page: Page) -> tuple[str, str]:
        """Check that a page may be saved, and return its file's name and text."""
        name = self._layout.name_of(page.id)
        if name is None or not self._may_use(self._require_inside(self.root / name)):
            raise ToolError(f"'{page.id}' cannot be a page here.")
        current = self.read(page.id)
        current_version = current.version if current else None
        if current_version != page.version:
            if page.version:
                raise ConflictError(f"{page.id} has changed. Read it again.")
            raise ConflictError(f"{page.id} already exists.")
        text = self._layout.render(page, name)
        if len(text.encode()) > MAX_PAGE_BYTES:
            raise ToolError(f"{page.id} would be over 1 MiB. Split it.")
        return name, text

    def _write_files(self, texts: dict[str, str]) -> None:
        """Write each text to the file of that name, and then clear the journal."""
        for name, text in texts.items():
            path = self._require_inside(self.root / name)
            path.parent.mkdir(exist_ok=True)
            mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644
            write_atomically(path, text, mode=mode)
        self._journal.unlink(missing_ok=True)

    def _append_to_log(self, note: str) -> None:
        when = datetime.now().astimezone().isoformat(" ", "minutes")
        path = self._require_inside(self.root / "log.md")
        with path.open("a", encoding="utf-8") as log:
            log.write(f"- {when} {' '.join(note.split())}\n")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold the lock between processes, with the folder made ready for use."""
        self._require_inside(self._cache_dir).mkdir(exist_ok=True)
        with FileLock(self._require_inside(self._cache_dir / "lock")):
            self._check_format()
            gitignore = self._cache_dir / ".gitignore"
            if not gitignore.exists():
                write_atomically(gitignore, "*\n")
            if self._journal.exists():
                self._finish_interrupted_write()
            yield

    def _check_format(self) -> None:
        """Raise if this release cannot read the folder's format. A new folder is marked with it."""
        marker = self.root / ".format.json"
        if marker.exists():
            read_json(marker, FORMAT)
        else:
            write_json(marker, {}, FORMAT)

    def _finish_interrupted_write(self) -> None:
        """Create the pages in the journal that do not exist yet."""
        missing = {}
        for name, text in read_json(self._journal, FORMAT)["pages"].items():
            if self._layout.id_of(name) and not (self.root / name).exists():
                missing[name] = text
        self._write_files(missing)

    def _with_cache(self, use: Callable[[Cache], Iterable[T]]) -> list[T]:
        """Call `use` with an up-to-date cache, under the lock. A damaged cache is rebuilt."""
        if not self.root.is_dir():
            return []
        # Agents with other types see other pages, so each set of types has its own cache.
        types_hash = hashlib.sha256(repr(self.types).encode()).hexdigest()[:8]
        path = self._require_inside(self._cache_dir / f"index-1-{types_hash}.sqlite")
        with self._locked():
            try:
                return self._in_transaction(path, use)
            except sqlite3.DatabaseError:
                path.unlink()
                return self._in_transaction(path, use)

    def _in_transaction(self, path: Path, use: Callable[[Cache], Iterable[T]]) -> list[T]:
        is_new = not path.exists()
        cache = Cache(path)
        with closing(cache.db), cache.db:
            self._indexer.catch_up(cache, is_new=is_new)
            return list(use(cache))
