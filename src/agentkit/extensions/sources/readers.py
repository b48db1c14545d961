"""The text of a document, a page at a time. Each reader's library is imported only for its kind."""

import re
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from agentkit import ToolError

MAX_UNPACKED_BYTES = 200 * 2**20
PAGE_CHARACTERS = 10_000

Pages = Sequence[Callable[[], str]]
"""Lazy, so that a range of a long PDF costs only its own pages."""


def pages_of(path: Path) -> Pages:
    readers = {
        ".pdf": _pdf,
        ".docx": _docx,
        ".pptx": _pptx,
        ".xlsx": _xlsx,
        ".html": _html,
        ".htm": _html,
    }
    reader = readers.get(path.suffix.lower())
    if reader is None:
        raise ToolError(f"This reads {', '.join(readers)}. Read other files as they are.")
    if _unpacked_size(path) > MAX_UNPACKED_BYTES:
        raise ToolError(f"{path.name} unpacks to more than 200 MiB.")
    try:
        return reader(path)
    except ImportError:
        raise ToolError(
            f"Reading {path.suffix} needs the documents extra. From agentkit's own folder: "
            "pip install '.[documents]'"
        ) from None


def main_text(html: bytes, encoding: str | None = None) -> str:
    """A page as markdown, without its navigation and scripts."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(html, "html.parser", from_encoding=encoding)
    title = soup.title.get_text(strip=True) if soup.title else ""
    for clutter in soup(
        ["script", "style", "noscript", "template", "svg", "nav", "footer", "title"]
    ):
        clutter.extract()
    articles = soup("article")
    main = soup.find("main") or (articles[0] if len(articles) == 1 else soup)
    text = MarkdownConverter(heading_style="atx").convert_soup(main)
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    return f"# {title}\n\n{text}\n" if title and not text.startswith("# ") else f"{text}\n"


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _cut(text: str) -> list[Callable[[], str]]:
    """For a format that has no pages of its own."""
    pieces = re.findall(rf"(?s).{{1,{PAGE_CHARACTERS}}}(?:\n|\Z)|.{{{PAGE_CHARACTERS}}}", text)
    return [partial(str, piece) for piece in pieces]


def _html(path: Path) -> Pages:
    return _cut(main_text(path.read_bytes()))


def _pdf(path: Path) -> Pages:
    from pypdf import PdfReader

    return [page.extract_text for page in PdfReader(path).pages]


def _docx(path: Path) -> Pages:
    from docx import Document

    blocks: Any = Document(str(path)).iter_inner_content()
    return _cut("\n".join(_table(b) if hasattr(b, "rows") else b.text for b in blocks))


def _pptx(path: Path) -> Pages:
    from pptx import Presentation

    def texts(shapes: Any) -> str:
        return "\n".join(
            texts(s.shapes)
            if hasattr(s, "shapes")
            else _table(s.table)
            if getattr(s, "has_table", False)
            else getattr(s, "text", "")
            for s in shapes
        )

    def slide_text(slide: Any) -> str:
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        return texts(slide.shapes) + (f"\nNotes: {notes.text}" if notes and notes.text else "")

    return [partial(slide_text, slide) for slide in Presentation(str(path)).slides]


def _xlsx(path: Path) -> Pages:
    from openpyxl import load_workbook

    pages: list[Callable[[], str]] = []
    with path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            rows = ("\t".join("" if v is None else str(v) for v in row) for row in sheet.values)
            pages += _cut("\n".join([f"Sheet: {sheet.title}", *filter(str.strip, rows)]))
    return pages


def _table(table: Any) -> str:
    return "\n".join("\t".join(cell.text for cell in row.cells) for row in table.rows)
