"""`@path` references to files, in instructions and in skills."""

import re
from collections.abc import Iterator

# A space in a path is written with a backslash before it.
_REFERENCE = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s\\`])+)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_PUNCTUATION = ".,;:!?)*\"'"
_PATH_STARTS = ("./", "../", "~/", "/")
_TEXT_SUFFIXES = (".md", ".mdc", ".markdown", ".txt", ".rst", ".json", ".toml", ".yaml", ".yml")
# Enough to tell code from prose. The rule for emphasis would take `__init__.py` apart.
_RULES = ("fence", "code", "backticks", "list", "blockquote", "heading", "html_block")


def file_references(markdown: str) -> list[str]:
    """What follows each `@` that starts a word, outside code and comments, in order and once."""
    if not _REFERENCE.search(markdown):
        return []
    found = []
    for text in _prose(markdown):
        for written in _REFERENCE.findall(_COMMENT.sub(" ", text)):
            without_fragment = written.partition("#")[0]
            path = without_fragment.rstrip(_PUNCTUATION).replace("\\ ", " ")
            if path and "\0" not in path:
                found.append(path)
    return list(dict.fromkeys(found))


def is_surely_a_path(reference: str) -> bool:
    """Whether a reference that leads nowhere is a mistake. `@team` and `@types/node` are not."""
    return reference.startswith(_PATH_STARTS) or reference.lower().endswith(_TEXT_SUFFIXES)


def _prose(markdown: str) -> Iterator[str]:
    from markdown_it import MarkdownIt  # Most texts have no reference.

    parser = MarkdownIt("zero", {"html": True}).enable(_RULES)
    for block in parser.parse(markdown):
        if block.type == "html_block":
            yield block.content
        elif block.children:
            yield " ".join(piece.content for piece in block.children if piece.type == "text")
