"""Searching inside sources."""

import hashlib
import shutil
from pathlib import Path

import docx
from hypothesis import given
from hypothesis import strategies as st

from agentkit.extensions.sources.search import Passage, find, query_words
from agentkit.testing import call, rehearse
from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Plain

SAMPLE = Path(__file__).parents[1] / "samples/1"


class Keeper(Plain):
    extensions = ("sources",)


def pdf(*pages):
    """A PDF with a line of text on each page."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        stream = f"BT /F 12 Tf ({text}) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R{font}>>")
        objects.append(f"<</Length {len(stream)}>> stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj {text} endobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer <</Root 1 0 R>>\nstartxref\n0\n%%EOF".encode()


def search(query):
    return call("search_sources", query=query)


def test_a_word_that_is_only_inside_a_pdf_finds_the_source_and_its_page():
    files = {"sources/tea.pdf": pdf("Green tea.", "Steep oolong twice.", "Black tea.")}
    run = rehearse(Keeper, "Go.", script=[search("Oolong"), "Done."], files=files)
    assert run.calls[0].text == "sources/tea.pdf, page 2: Steep oolong twice."


def test_what_cannot_be_searched_is_named_and_costs_only_itself(use, project):
    files = {"scan.pdf": pdf("", "Oolong."), "broken.docx": "PK", "photo.png": b"\x89PNG\xff"}
    files |= {"old.txt": "Oolong.", "closed.txt": "Oolong.", "notes.txt": "\n" * 70 + "Oolong."}
    write_files(project / "sources", files)
    document = docx.Document()
    document.add_paragraph("Crème and oolong, oolong.")
    document.save(project / "sources/menu.docx")
    retire = call("retire_source", path="sources/old.txt", reason="Old.")
    steps = [retire, search("oolong"), search("CREME oolong"), search("coffee")]
    _, found, both, none = use(*steps, agent=Keeper, denied_paths=["closed.txt"])
    assert [line.split(". ")[0] for line in found.text.splitlines()] == [
        "sources/menu.docx, page 1: Crème and oolong, oolong.",
        "sources/notes.txt, line 71: Oolong.",
        "sources/scan.pdf, page 2: Oolong.",
        "Not searched: sources/broken.docx",
        "Not searched: sources/photo.png",
        "Not searched: sources/scan.pdf, 1 of 2 pages",
    ]
    assert both.text.count(", page ") == 1
    assert none.text.startswith("No page of a source holds")


def test_a_document_is_extracted_once_and_again_if_it_changes(use, project, home):
    content = pdf("Green tea.")
    write_files(project, {"sources/tea.pdf": content})
    use(search("green"), agent=Keeper)
    [kept] = (home / "agentkit/sources").iterdir()
    assert kept.name == f"{hashlib.sha256(content).hexdigest()}.pdf.json"
    shutil.copy(SAMPLE / "extracted.json", kept)
    assert "page 2: Kept text." in use(search("kept"), agent=Keeper)[0].text
    kept.write_text("damaged")
    assert "page 1: Green tea." in use(search("green"), agent=Keeper)[0].text
    write_files(project, {"sources/tea.pdf": pdf("White tea.")})
    assert "page 1: White tea." in use(search("tea"), agent=Keeper)[0].text


def test_sources_that_an_earlier_release_kept_are_searched_and_left_alone(use, project):
    shutil.copytree(SAMPLE / "project/sources", project / "sources")
    manifest = (project / "sources/manifest.json").read_bytes()
    word = (project / "sources/note.txt").read_text().split()[0]
    assert use(search(word), agent=Keeper)[0].text.startswith("sources/note.txt, line 1:")
    assert (project / "sources/manifest.json").read_bytes() == manifest


def test_many_hits_are_cut_short(use, project):
    write_files(project, {"sources/tea.pdf": pdf(*["Tea."] * 23)})
    lines = use(search("tea"), agent=Keeper)[0].text.splitlines()
    assert (len(lines), lines[-1]) == (21, "(3 more. Add a word to narrow it.)")


@given(st.text(max_size=300), st.sampled_from([None, 1]))
def test_a_word_is_found_and_shown_among_any_text(noise, page):
    passage = Passage(f"{noise * 3} ﬁne Oölong {noise}", page)
    [hit] = find(query_words("fine oolong"), [passage])
    assert "Oölong" in hit.excerpt
    assert len(hit.excerpt) < 300


def test_a_word_that_is_broken_across_lines_is_found():
    [hit] = find(["oolong"], [Passage("Steep oo-\nlong twice.", 4)])
    assert (hit.place, hit.excerpt) == ("page 4", "Steep oolong twice.")
