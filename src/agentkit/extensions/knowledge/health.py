"""What is wrong in a wiki."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from agentkit import ToolError
from agentkit.extensions.knowledge.wiki import Wiki
from agentkit.knowledge import Page


def problems(wiki: Wiki, sources: Mapping[str, tuple[str, bool]]) -> Iterator[str]:
    """`sources` holds each source's path, with its original's and whether it is current."""
    yield from (f"Unreadable: {fault}" for fault in wiki.store.faults())
    pages = {page.id: page for id in wiki.store.ids() if (page := _read(wiki, id))}
    linked = {target for page in pages.values() for target in page.links - {page.id}}
    for page in pages.values():
        for target in sorted(page.links - pages.keys()):
            state = "is retired" if _read(wiki, target) else "does not exist"
            yield f"{page.id} links to {target}, which {state}."
        if page.id not in linked and page.id != "overview" and page.status == "active":
            yield f"{page.id} is an orphan: no page links to it."
    yield from _of_sources(
        wiki, [p for p in pages.values() if p.id.startswith("summary/")], sources
    )


def _of_sources(
    wiki: Wiki, summaries: list[Page], sources: Mapping[str, tuple[str, bool]]
) -> Iterator[str]:
    covered = set()
    for page in summaries:
        source = str(page.fields.get("source"))
        original, is_current = sources.get(source, (source, True))
        covered.add(original)
        has_changed = page.fields.get("source_hash") not in (None, wiki.hash_of(source))
        if page.status == "active" and (has_changed or not is_current):
            yield f"The source of {page.id} has changed or gone: {source}."
    for path, (original, is_current) in sources.items():
        if is_current and path == original and path not in covered:
            yield f"{path} has no summary."


def _read(wiki: Wiki, id: str) -> Page | None:
    with suppress(ToolError):  # The store reports it as a fault.
        return wiki.store.read(id)
    return None
