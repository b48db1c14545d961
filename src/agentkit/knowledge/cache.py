"""A disposable SQLite index of the pages: their words, their links, and what the index shows."""

import sqlite3
from collections.abc import Iterator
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
_RANKED = """
SELECT id FROM (
    SELECT rowid, bm25(words, 5, 1) AS score FROM words WHERE words MATCH ? ORDER BY score LIMIT ?
) AS best JOIN files ON files.rowid = best.rowid ORDER BY score
"""
_MAX_TERMS = 64
# A word on more pages than this says little, and ranking them all would grow with the wiki.
_COMMON = 500


class Cache:
    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path)
        self.db.execute("PRAGMA synchronous = OFF")
        self.db.executescript(_SCHEMA)

    def stamps(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT name, stamp FROM files"))

    def stamps_after(self, name: str, count: int) -> dict[str, str]:
        query = "SELECT name, stamp FROM files WHERE name > ? ORDER BY name LIMIT ?"
        return dict(self.db.execute(query, (name, count)))

    def forget(self, name: str) -> str | None:
        """Returns the line that the index had for it."""
        old = self.db.execute("SELECT rowid, line FROM files WHERE name = ?", (name,)).fetchone()
        for where in (
            ("files WHERE rowid", "words WHERE rowid", "links WHERE source") if old else ()
        ):
            self.db.execute(f"DELETE FROM {where} = ?", old[:1])
        return old[1] if old else None

    def add_fault(self, name: str, stamp: str, fault: str) -> None:
        self.db.execute("INSERT INTO files VALUES (?, ?, NULL, 0, NULL, ?)", (name, stamp, fault))

    def add(self, name: str, stamp: str, page: Page, line: str | None) -> None:
        values = name, stamp, page.id, line is not None, line
        row = self.db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, NULL)", values).lastrowid
        if line is not None:
            names = f"{page.title} {page.id.rpartition('/')[2]} {page.fields.get('aliases', '')}"
            rest = [
                page.content,
                *(v for k, v in page.fields.items() if k not in ("created", "updated")),
            ]
            words = row, " ".join(terms(names)), " ".join(terms(" ".join(map(str, rest))))
            self.db.execute("INSERT INTO words (rowid, title, content) VALUES (?, ?, ?)", words)
            self.db.executemany("INSERT INTO links VALUES (?, ?)", [(row, to) for to in page.links])

    def listed(self) -> list[tuple[str, str]]:
        return self.db.execute("SELECT id, line FROM files WHERE is_listed ORDER BY id").fetchall()

    def faults(self) -> list[tuple[str, str]]:
        return self.db.execute("SELECT name, fault FROM files WHERE fault NOT NULL").fetchall()

    def backlinks(self, id: str) -> list[str]:
        query = (
            "SELECT id FROM links JOIN files ON files.rowid = source WHERE target = ? ORDER BY id"
        )
        return [source for (source,) in self.db.execute(query, (id,)) if source != id]

    def search(self, query: str, limit: int) -> Iterator[str]:
        words = islice(dict.fromkeys(terms(query, for_query=True)), _MAX_TERMS)
        counts = {p: self._count(p) for p in (f'"{w}"' + "*" * (len(w) > 2) for w in words)}
        found = [phrase for phrase, count in counts.items() if count]
        if telling := [phrase for phrase in found if counts[phrase] <= _COMMON] or found:
            yield from (id for (id,) in self.db.execute(_RANKED, (" OR ".join(telling), limit)))

    def _count(self, phrase: str) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
        return int(self.db.execute(query, (phrase, _COMMON + 1)).fetchone()[0])
