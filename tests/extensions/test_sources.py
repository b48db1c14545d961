import re
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import docx
import openpyxl
import pptx
import pytest

from agentkit.testing import call
from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Plain

PAGE = "<title>Tea</title><nav>Menu</nav><main><p>Steep at <b>70°</b>.<script>x()</script></main>"
PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 30>> stream
BT /F 12 Tf (PDF words) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
startxref
0
%%EOF"""


class Keeper(Plain):
    extensions = ("sources",)


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hits.append(self.path)
        self.send_response(302 if self.path.startswith("/to/") else 200)
        self.send_header("Location", f"http://{self.path[4:]}:{self.server.server_port}/redirected")
        self.send_header("Content-Type", "text/html; charset=cp1252")
        self.end_headers()
        self.wfile.write(
            bytes(50 * 2**20 + 1) if self.path == "/big" else self.server.page.encode("cp1252")
        )

    def log_message(self, *args):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.hits, server.page, server.url = [], PAGE, f"http://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_page_is_kept_with_its_text_and_a_new_version_replaces_without_overwriting(
    use, project, site
):
    get = call("download_to_sources", url=f"{site.url}/tea")
    results = use(
        get,
        get,
        lambda s: setattr(site, "page", "New."),
        get,
        call("list_sources"),
        agent=Keeper,
        private_domains="localhost",
    )
    assert results[0].text == results[1].text == "sources/tea.html\nsources/tea.md"
    assert (project / "sources/tea.html").read_bytes() == PAGE.encode("cp1252")
    assert (project / "sources/tea.md").read_text() == "# Tea\n\nSteep at **70°**.\n"
    assert (
        f"sources/tea-2.html (4 bytes; from {site.url}/tea; replaces tea.html)" in results[3].text
    )


def test_private_addresses_are_refused_even_after_a_redirect(use, site):
    def fetch(*urls, **settings):
        return [
            r.text
            for r in use(
                *(call("download_to_sources", url=u) for u in urls), agent=Keeper, **settings
            )
        ]

    assert "private address" in fetch(site.url)[0]
    assert (
        "only from: a.test" in fetch(site.url, private_domains="localhost", web_domains="a.test")[0]
    )
    away, file, big = fetch(
        f"{site.url}/to/127.0.0.1", "file:///x", f"{site.url}/big", private_domains="localhost"
    )
    assert ("private address" in away, "Only http" in file, "over 50 MiB" in big) == (True,) * 3
    assert site.hits == ["/to/127.0.0.1", "/big"]
    assert "redirected.html" in fetch(f"{site.url}/to/localhost", private_domains="localhost")[0]


def test_saving_asking_adopting_and_retiring(use, project, tmp_path):
    write_files(project, {"sources/mine.txt": "Mine.", "other.txt": "No.", ".env": "A=1"})
    write_files(tmp_path, {"my report.txt": "Report."})
    results = use(
        lambda session: write_files(session.agent.run.files, {"a.txt": "Made.", "b.txt": "Mine."}),
        *(call("save_to_sources", path=path) for path in ("a.txt", "b.txt", "./other.txt")),
        *[call("request_file", description="The report.")] * 3,
        call("retire_source", path="sources/a.txt", reason="Wrong."),
        lambda session: (project / "sources/mine.txt").unlink(),
        call("list_sources"),
        agent=Keeper,
        said=[f"'{tmp_path}/my report.txt'", ".env", "I have none"],
    )
    assert [r.text for r in results[:2]] == ["sources/a.txt", "sources/mine.txt"]
    assert [r.status for r in results[2:7]] == ["error", "ok", "error", "ok", "ok"]
    listed = results[-1].text.splitlines()
    assert ("copied in; MISSING" in listed[0], "RETIRED Wrong." in listed[1]) == (True, True)
    assert listed[2].startswith("sources/my-report.txt")
    assert [p.read_text() for p in project.glob("sources/.retired/*/a.txt")] == ["Made."]


def test_a_damaged_manifest_is_reported_and_never_reset(use, project, agentkit):
    write_files(project, {"sources/manifest.json": "{oops"})
    assert "damaged" in use(call("list_sources"), agent=Keeper)[0].text
    assert "damaged" in agentkit("check", "shop", "--set", "sources_dir=sources", code=1).stdout
    assert (project / "sources/manifest.json").read_text() == "{oops"


def test_text_comes_out_of_each_kind_of_document(use, project):
    write_files(project, {"a.pdf": PDF, "a.html": PAGE, "bad.pdf": "no"})
    word, slides, book = docx.Document(), pptx.Presentation(), openpyxl.Workbook()
    word.add_paragraph("Word words")
    word.add_table(1, 2).cell(0, 1).text = "in a table"
    for number in (1, 2):
        slide = slides.slides.add_slide(slides.slide_layouts[0])
        slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = (
            f"Slide {number}",
            "Say it",
        )
    book.active.append(["tea", 2])
    for document, name in ((word, "a.docx"), (slides, "a.pptx"), (book, "a.xlsx")):
        document.save(project / name)
    with zipfile.ZipFile(project / "bomb.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        bomb.writestr("x", bytes(201 * 2**20))
    expected = {
        "a.pdf": "PDF words",
        "a.docx": "Word words\n\tin a table",
        "a.xlsx": "tea\t2",
        "a.html": "Steep at",
        "bomb.docx": "more than 200 MiB",
        "bad.pdf": "Error",
        ".env": "denied path",
    }
    reads = [call("extract_text", path=name) for name in expected]
    *results, second = use(*reads, call("extract_text", path="a.pptx", first=2), agent=Keeper)
    assert [
        want for want, got in zip(expected.values(), results, strict=True) if want not in got.text
    ] == []
    assert second.text.split() == "--- page 2 of 2 --- Slide 2 Notes: Say it".split()  # noqa: SIM905


def test_a_missing_reader_names_its_install_command(use, project, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    write_files(project, {"a.pdf": PDF})
    (result,) = use(call("extract_text", path="a.pdf"), agent=Keeper)
    assert re.search(r"needs the documents extra.*\n  .* install .*\[documents\]", result.text)
