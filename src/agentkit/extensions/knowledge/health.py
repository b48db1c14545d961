"""Finding broken links, orphans and outdated summaries in a wiki."""

from collections.abc import Iterator, Mapping

from agentkit import ToolError
from agentkit.extensions.knowledge.wiki import Wiki
from agentkit.knowledge import Page


def find_problems(wiki: Wiki, sources: Mapping[str, tuple[str, bool]]) -> Iterator[str]:
    """Describe each problem in a sentence.

    `sources` maps each source's path to its original's path and whether it is current.
    """
    for fault in wiki.store.faults():
        yield f"Unreadable: {fault}"
    pages = {}
    for id in wiki.store.ids():
        if page := _try_read(wiki, id):
            pages[page.id] = page
    yield from _link_problems(wiki, pages)
    summaries = [page for page in pages.values() if page.id.startswith("summary/")]
    yield from _source_problems(wiki, summaries, sources)


def _link_problems(wiki: Wiki, pages: Mapping[str, Page]) -> Iterator[str]:
    """Links that lead nowhere, and pages that nothing links to."""
    linked: set[str] = set()
    for page in pages.values():
        linked |= page.links - {page.id}
    for page in pages.values():
        for target in sorted(page.links - pages.keys()):
            state = "is retired" if _try_read(wiki, target) else "does not exist"
            yield f"{page.id} links to {target}, which {state}."
        if page.id not in linked and page.id != "overview" and page.status == "active":
            yield f"{page.id} is an orphan: no page links to it."


def _source_problems(
    wiki: Wiki, summaries: list[Page], sources: Mapping[str, tuple[str, bool]]
) -> Iterator[str]:
    """Summaries whose source has changed, and sources that have no summary."""
    summarised = set()
    for page in summaries:
        source = str(page.fields.get("source"))
        original, is_current = sources.get(source, (source, True))
        summarised.add(original)
        has_changed = page.fields.get("source_hash") not in (None, wiki.hash_of(source))
        if page.status == "active" and (has_changed or not is_current):
            yield f"The source of {page.id} has changed or gone: {source}."
    for path, (original, is_current) in sources.items():
        if is_current and path == original and path not in summarised:
            yield f"{path} has no summary."


def _try_read(wiki: Wiki, id: str) -> Page | None:
    try:
        return wiki.store.read(id)
    except ToolError:  # The store reports it as a fault.
        return None
