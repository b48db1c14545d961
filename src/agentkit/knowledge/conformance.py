"""What every knowledge store must do, as a test that its author can run."""

from collections.abc import Callable
from dataclasses import replace

from agentkit.knowledge.model import ConflictError, KnowledgeStore, Page

_TEA = Page(
    "concept/tea", "Green tea", "Steamed in a Café. 緑茶は美味しい。", {"aliases": ["sencha"]}
)
_SHOP = Page("entity/shop", "The shop", "Sells [tea](concept/tea) and coffee.")


def check_store(make_store: Callable[[], KnowledgeStore]) -> None:
    """Raise AssertionError at the first fault. `make_store` gives a new, empty store each time."""
    for check in (_keeps_pages, _refuses_conflicts, _searches, _hides_retired_pages):
        store = make_store()
        _expect(store.ids() == [] and store.read(_TEA.id) is None, "a new store is empty")
        store.write([_TEA, _SHOP], "Made two pages.")
        check(store)


def _keeps_pages(store: KnowledgeStore) -> None:
    for page in (_TEA, _SHOP):
        read = _read(store, page.id)
        _expect((read.title, read.content) == (page.title, page.content), "a page reads as written")
        _expect(read.fields.items() >= page.fields.items(), "fields are kept")
    _expect(store.ids() == [_TEA.id, _SHOP.id], "ids() lists every page, sorted")
    _expect(store.backlinks(_TEA.id) == [_SHOP.id], "backlinks() finds a link")
    _expect(store.faults() == [], "sound pages have no faults")


def _refuses_conflicts(store: KnowledgeStore) -> None:
    stale = _read(store, _TEA.id)
    new = Page("concept/new", "New", "New.")
    store.write([replace(stale, content="Changed.")], "Changed.")
    for conflict, page in (("a duplicate", _TEA), ("a stale version", stale)):
        try:
            store.write([new, page], "Must fail.")
        except ConflictError:
            _expect(store.read(new.id) is None, "a refused write saves none of its pages")
        else:
            _expect(False, f"{conflict} raises ConflictError")
    _expect(_read(store, _TEA.id).content == "Changed.", "a refused write changes nothing")


def _searches(store: KnowledgeStore) -> None:
    def found(query: str, limit: int = 10) -> list[str]:
        return [hit.id for hit in store.search(query, limit)]

    _expect(found("CAFE") == [_TEA.id], "search is blind to case and accents")
    _expect(found("緑茶") == [_TEA.id], "search works in scripts without spaces")
    _expect(found("how is green tea best brewed") == [_TEA.id, _SHOP.id], "partial matches rank")
    _expect(found("tea", 1) == [_TEA.id], "search keeps to its limit")
    _expect(found('"zebra* NEAR( -:') == found("") == [], "a query is words, never syntax")


def _hides_retired_pages(store: KnowledgeStore) -> None:
    store.write([replace(_read(store, _SHOP.id), status="retired")], "Retired.")
    rule = "a retired page leaves ids(), search() and backlinks()"
    _expect(store.ids() == [_TEA.id], rule)
    _expect(not store.search("coffee", 10), rule)
    _expect(not store.backlinks(_TEA.id), rule)
    store.write([replace(_read(store, _SHOP.id), status="active")], "Restored.")
    _expect(len(store.search("coffee", 10)) == 1, "a restored page comes back")


def _read(store: KnowledgeStore, id: str) -> Page:
    """Read a page that must have been saved."""
    page = store.read(id)
    if page is None or page.version is None:
        raise AssertionError("The store breaks a rule: a saved page can be read, with a version.")
    return page


def _expect(holds: bool, rule: str) -> None:
    if not holds:
        raise AssertionError(f"The store breaks a rule: {rule}.")
