"""Bring the .po files up to date with the source, and compile them.

Run it after changing a `_("...")`, fill in the empty entries, and run it again.
"""

import ast
from pathlib import Path

from babel.messages import Catalog, mofile, pofile

from agentkit.i18n import LANGUAGES
from agentkit.serve.page import page_templates

PACKAGE = Path(__file__).parents[1] / "src/agentkit"


def templates() -> set[str]:
    """Every phrase in the source and the page. Babel's extractor misses those in f-strings."""
    nodes = (n for path in PACKAGE.rglob("*.py") for n in ast.walk(ast.parse(path.read_bytes())))
    calls = (n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == "_")
    return {ast.literal_eval(call.args[0]) for call in calls} | page_templates()


def po_file(language: str) -> Path:
    return PACKAGE / "locale" / language / "LC_MESSAGES/agentkit.po"


def read(language: str) -> Catalog:
    with po_file(language).open("rb") as file:
        return pofile.read_po(file)


def main() -> None:
    for language in LANGUAGES.keys() - {"en"}:
        catalog, wanted = read(language), templates()
        for gone in {message.id for message in catalog if message.id} - wanted:
            catalog.delete(gone)
        for new in wanted - {message.id for message in catalog}:
            catalog.add(new, "")
        with po_file(language).open("wb") as file:
            pofile.write_po(file, catalog, width=100, sort_output=True, no_location=True)
        with po_file(language).with_suffix(".mo").open("wb") as file:
            mofile.write_mo(file, catalog)


if __name__ == "__main__":
    main()
