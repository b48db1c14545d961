"""A disposable SQLite index of the pages: their words, their links, and their lines in index.md."""

import sqlite3
from itertools import islice
from pathlib import Path

from agentkit.knowledge.model import Page
from agentkit.knowledge.words import terms

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    name TEXT UNIQUE, stamp TEXT, id TEXT, is_listed INT, line TEXT, fault TEXT
);
CREATE TABLE IF NOT EXISTS links (source INT, target TEXT);
CREATE INDEX IF NOT EXISTS by_target ON links (target);
CREATE INDEX IF NOT EXISTS by_source ON links (source);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (title, content, tokenize = 'porter ascii');
"""
_RANKED_SEARCH = """
SELECT id FROM (
    SELECT rowid, bm25(words, 5, 1) AS score FROM words WHERE words MATCH ? ORDER BY score LIMIT ?
) AS best JOIN files ON files.rowid = best.rowid ORDER BY score
"""
_MAX_TERMS = 64
# A word on more pages than this says little, and ranking them all would grow with the wiki.
_COMMON_WORD_PAGES = 500


class Cache:
    """One connection to the index.

    A file is known by its name, which is its path from the wiki's root. Its stamp is a string that
    changes whenever the file does.
    """

    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path)
        self.db.execute("PRAGMA synchronous = OFF")
        self.db.executescript(_SCHEMA)

    def stamps(self) -> dict[str, str]:
        """Each file's stamp when it was indexed, by name."""
        return dict(self.db.execute("SELECT name, stamp FROM files"))

    def stamps_after(self, name: str, count: int) -> dict[str, str]:
        """The stamps of the `count` files that sort next after `name`."""
        query = "SELECT name, stamp FROM files WHERE name > ? ORDER BY name LIMIT ?"
        return dict(self.db.execute(query, (name, count)))

    def remove(self, name: str) -> str | None:
        """Drop a file, and return the line that it had in index.md."""
        found = self.db.execute("SELECT rowid, line FROM files WHERE name = ?", (name,)).fetchone()
        if found is None:
            return None
        row_id: int = found[0]
        line: str | None = found[1]
        self.db.execute("DELETE FROM files WHERE rowid = ?", (row_id,))
        self.db.execute("DELETE FROM words WHERE rowid = ?", (row_id,))
        self.db.execute("DELETE FROM links WHERE source = ?", (row_id,))
        return line

    def add_fault(self, name: str, stamp: str, fault: str) -> None:
        """Record why a file could not be read as a page."""
        self.db.execute("INSERT INTO files VALUES (?, ?, NULL, 0, NULL, ?)", (name, stamp, fault))

    def add(self, name: str, stamp: str, page: Page, line: str | None) -> None:
        """Index a page. With no `line` for index.md, its words and links are left out too."""
        is_listed = line is not None
        values = (name, stamp, page.id, is_listed, line)
        row_id = self.db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, NULL)", values).lastrowid
        if not is_listed:
            return
        words = (row_id, _title_terms(page), _content_terms(page))
        self.db.execute("INSERT INTO words (rowid, title, content) VALUES (?, ?, ?)", words)
        links = [(row_id, target) for target in page.links]
        self.db.executemany("INSERT INTO links VALUES (?, ?)", links)

    def listed(self) -> list[tuple[str, str]]:
        """The id of each page that is not retired, with its line in index.md."""
        return self.db.execute("SELECT id, line FROM files WHERE is_listed ORDER BY id").fetchall()

    def faults(self) -> list[tuple[str, str]]:
        """The name of each unreadable file, with the reason."""
        return self.db.execute("SELECT name, fault FROM files WHERE fault NOT NULL").fetchall()

    def backlinks(self, id: str) -> list[str]:
        query = (
            "SELECT id FROM links JOIN files ON files.rowid = source WHERE target = ? ORDER BY id"
        )
        return [source for (source,) in self.db.execute(query, (id,)) if source != id]

    def search(self, query: str, limit: int) -> list[str]:
        """The ids of the best matches. Common words count only if no rarer one matches."""
        unique_terms = dict.fromkeys(terms(query, for_query=True))
        rare = []
        common = []
        for term in islice(unique_terms, _MAX_TERMS):
            phrase = _as_phrase(term)
            count = self._count_pages(phrase)
            if count > _COMMON_WORD_PAGES:
                common.append(phrase)
            elif count:
                rare.append(phrase)
        phrases = rare or common
        if not phrases:
            return []
        return [id for (id,) in self.db.execute(_RANKED_SEARCH, (" OR ".join(phrases), limit))]

    def _count_pages(self, phrase: str) -> int:
        """How many pages match. Counting stops as soon as the phrase proves to be common."""
        query = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
        return int(self.db.execute(query, (phrase, _COMMON_WORD_PAGES + 1)).fetchone()[0])


def _as_phrase(term: str) -> str:
    """Quote a term for FTS5. One of three characters or more also matches as a prefix."""
    if len(term) > 2:
        return f'"{term}"*'
    return f'"{term}"'


def _title_terms(page: Page) -> str:
    """The terms that weigh most in a search: those of the title, the slug and the aliases."""
    slug = page.id.rpartition("/")[2]
    aliases = page.fields.get("aliases", "")
    return " ".join(terms(f"{page.title} {slug} {aliases}"))


def _content_terms(page: Page) -> str:
    texts = [page.content]
    for key, value in page.fields.items():
        if key not in ("created", "updated"):
            texts.append(str(value))
    return " ".join(terms(" ".join(texts)))
