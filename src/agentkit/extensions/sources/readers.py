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
"""A function for each page that returns its text. Only the pages asked for are extracted."""

_CLUTTER_TAGS = ("script", "style", "noscript", "template", "svg", "nav", "footer", "title")
# As many whole lines as fit in a page, or else a page's worth of one long line.
_PAGE = rf"(?s).{{1,{PAGE_CHARACTERS}}}(?:\n|\Z)|.{{{PAGE_CHARACTERS}}}"


def is_document(path: Path) -> bool:
    """Whether `pages_of` has a reader for it."""
    return path.suffix.lower() in _READERS


def pages_of(path: Path) -> Pages:
    """Open a document with the reader for its suffix."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise ToolError(f"This reads {', '.join(_READERS)}. Read other files as they are.")
    if _unpacked_size(path) > MAX_UNPACKED_BYTES:
        raise ToolError(f"{path.name} unpacks to more than 200 MiB.")
    try:
        return reader(path)
    except ImportError:
        from agentkit.installation.hints import how_to_add_extra

        how = how_to_add_extra("documents")
        raise ToolError(f"Reading {path.suffix} needs the documents extra. {how}") from None


def main_text(html: bytes, encoding: str | None = None) -> str:
    """A page as markdown, without its navigation and scripts."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(html, "html.parser", from_encoding=encoding)
    title = soup.title.get_text(strip=True) if soup.title else ""
    for clutter in soup.find_all(_CLUTTER_TAGS):
        clutter.extract()
    articles = soup.find_all("article")
    fallback = articles[0] if len(articles) == 1 else soup
    main = soup.find("main") or fallback
    text = MarkdownConverter(heading_style="atx").convert_soup(main)
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    if title and not text.startswith("# "):
        return f"# {title}\n\n{text}\n"
    return f"{text}\n"


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _paginate(text: str) -> list[Callable[[], str]]:
    """Cut text into pages, for a format that has none of its own."""
    return [partial(str, page) for page in re.findall(_PAGE, text)]


def _read_html(path: Path) -> Pages:
    return _paginate(main_text(path.read_bytes()))


def _read_pdf(path: Path) -> Pages:
    from pypdf import PdfReader

    return [page.extract_text for page in PdfReader(path).pages]


def _read_docx(path: Path) -> Pages:
    from docx import Document

    blocks: Any = Document(str(path)).iter_inner_content()
    return _paginate("\n".join(map(_block_text, blocks)))


def _block_text(block: Any) -> str:
    """The text of a Word table or paragraph."""
    if hasattr(block, "rows"):
        return _table_text(block)
    return str(block.text)


def _read_pptx(path: Path) -> Pages:
    from pptx import Presentation

    return [partial(_slide_text, slide) for slide in Presentation(str(path)).slides]


def _slide_text(slide: Any) -> str:
    text = "\n".join(map(_shape_text, slide.shapes))
    if slide.has_notes_slide:
        notes = slide.notes_slide.notes_text_frame
        if notes and notes.text:
            text += f"\nNotes: {notes.text}"
    return text


def _shape_text(shape: Any) -> str:
    if hasattr(shape, "shapes"):  # A group.
        return "\n".join(map(_shape_text, shape.shapes))
    if getattr(shape, "has_table", False):
        return _table_text(shape.table)
    return getattr(shape, "text", "")


def _read_xlsx(path: Path) -> Pages:
    from openpyxl import load_workbook

    pages: list[Callable[[], str]] = []
    with path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            pages += _paginate(_sheet_text(sheet))
    return pages


def _sheet_text(sheet: Any) -> str:
    """The sheet's title, and then each row that is not blank, with tabs between its cells."""
    lines = [f"Sheet: {sheet.title}"]
    for row in sheet.values:
        line = "\t".join(map(_cell_text, row))
        if line.strip():
            lines.append(line)
    return "\n".join(lines)


def _cell_text(value: object) -> str:
    return "" if value is None else str(value)


def _table_text(table: Any) -> str:
    lines = []
    for row in table.rows:
        lines.append("\t".join(cell.text for cell in row.cells))
    return "\n".join(lines)


_READERS = {
    ".pdf": _read_pdf,
    ".docx": _read_docx,
    ".pptx": _read_pptx,
    ".xlsx": _read_xlsx,
    ".html": _read_html,
    ".htm": _read_html,
}
