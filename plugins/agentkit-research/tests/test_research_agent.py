"""The research agent on the real engine. Scripted steps repeat only what the tools returned."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from agentkit.testing import ScriptedModel, call, delegate, rehearse

IN_PDF = "The Varn lighthouse is 47 metres tall."
ON_PAGE = "The Varn lighthouse was first lit in 1868."
PAGE = f"<html><head><title>Varn</title></head><body><main><p>{ON_PAGE}</p></main></body></html>"


def write_pdf(path, text):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{k}"): v for k, v in entries.items()})

    writer = PdfWriter()
    page = writer.add_blank_page(595, 842)
    font = names(
        Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica")
    )
    page[NameObject("/Resources")] = names(Font=names(F1=font))
    stream = ContentStream(None, writer)
    stream.set_data(f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET".encode())
    page.replace_contents(stream)
    page.compress_content_streams()
    writer.write(path)


@contextmanager
def serving(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://localhost:{server.server_port}"
        finally:
            server.shutdown()


def returned(request, pattern):
    """Each match in the tool results that the model has been sent."""
    texts = []
    for message in request["messages"]:
        for block in message["content"]:
            if isinstance(block, dict) and block["type"] == "tool_result":
                body = block["content"]
                texts += [body] if isinstance(body, str) else [b.get("text", "") for b in body]
    return re.findall(pattern, "\n".join(texts))


def latest(request, pattern):
    return (returned(request, pattern) or ["nothing"])[-1]


def summarise(slug, kept):
    return lambda request: call(
        "knowledge_create",
        type="summary",
        slug=slug,
        title=slug.title(),
        content=latest(request, r"The Varn .*\."),
        fields={"source": latest(request, kept)},
    )


def test_a_later_run_answers_from_the_wiki_alone(tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    project.mkdir()
    site.mkdir()
    write_pdf(project / "survey.pdf", IN_PDF)
    original = (project / "survey.pdf").read_bytes()
    (site / "history.html").write_text(PAGE)
    pdf, markdown = r"sources/\S+\.pdf", r"sources/\S+\.md"

    with serving(site) as address:
        url = f"{address}/history.html"
        script = [
            call("keep_file", path="survey.pdf"),
            lambda request: call("extract_text", path=latest(request, pdf)),
            summarise("survey", pdf),
            call("download_to_sources", url=url),
            lambda request: call("Read", file_path=str(project / latest(request, markdown))),
            summarise("history", markdown),
            call(
                "knowledge_rewrite",
                page="overview",
                content="See the [survey](summary/survey) and the [history](summary/history).",
            ),
            call("knowledge_check"),
            "Both are in the wiki.",
        ]
        first = rehearse(
            "research",
            f"Add survey.pdf and {url}",
            script=script,
            project=project,
            private_domains=["localhost"],
        )

    assert [(c.tool, c.text) for c in first.calls if c.status != "ok"] == []
    assert first.calls[-1].text == "Nothing is wrong."
    assert not first.questions
    assert (project / "sources/survey.pdf").read_bytes() == original
    manifest = json.loads((project / "sources/manifest.json").read_text())
    assert {source["origin"] for source in manifest["sources"]} == {"file survey.pdf", url}

    def read_hit(number):
        return lambda r: call("knowledge_read", page=returned(r, r"(summary/\w+): ")[number])

    def answer(request):
        pages = returned(request, r'(summary/\w+): (\w+)\n.*"source": "(.+?)".*\n.*\n\n(.+)')
        return "\n".join(f"{fact} [{title}]({id}), {source}" for id, title, source, fact in pages)

    (project / "survey.pdf").unlink()
    script = [call("knowledge_search", query="Varn lighthouse"), read_hit(0), read_hit(1), answer]
    later = rehearse("research", "How tall and old is Varn?", script=script, project=project)

    assert "47 metres" not in json.dumps(later.requests[0])
    assert sorted(later.result.text.splitlines()) == [
        f"{IN_PDF} [Survey](summary/survey), sources/survey.pdf",
        f"{ON_PAGE} [History](summary/history), sources/history.md",
    ]


def test_only_a_file_that_may_be_read_is_kept(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (tmp_path / "outside.txt").write_text("closed")
    (project / "link.txt").symlink_to("private/pay.txt")
    with (project / "huge.bin").open("wb") as huge:
        huge.truncate(51 * 2**20)
    expected = {
        "private/pay.txt": "denied",
        "link.txt": "denied",
        ".env": "denied",
        "../outside.txt": "denied",
        "notes": "error",
        "absent.txt": "error",
        "huge.bin": "error",
        "notes/open.txt": "ok",
    }
    run = rehearse(
        "research",
        "Keep these.",
        script=[*(call("keep_file", path=path) for path in expected), "One is kept."],
        files={"private/pay.txt": "closed", ".env": "A=closed", "notes/open.txt": "open"},
        project=project,
        denied_paths=["private/"],
    )

    assert {c.arguments["path"]: c.status for c in run.calls if c.tool == "keep_file"} == expected
    assert not run.questions
    assert {p.name for p in (project / "sources").glob("[!.]*")} == {"manifest.json", "open.txt"}
    assert (project / "sources/open.txt").read_text() == "open"
    assert not list((project / ".agentkit").rglob("open.txt"))


def test_a_new_version_is_kept_beside_the_old_and_a_failed_save_is_an_error(tmp_path):
    script = [
        call("keep_file", path="plan.txt", replaces="plan.txt"),
        call("keep_file", path="plan.txt", replaces="sources/plan.txt"),
        call("list_sources"),
        "Kept.",
    ]
    files = {"sources/plan.txt": "old", "plan.txt": "new"}
    run = rehearse("research", "Keep plan.txt", script=script, files=files, project=tmp_path)

    assert [c.status for c in run.calls if c.tool == "keep_file"] == ["error", "ok"]
    assert "replaces plan.txt" in run.calls[-1].text
    assert [(tmp_path / "sources" / n).read_text() for n in ("plan.txt", "plan-2.txt")] == [
        "old",
        "new",
    ]


def test_only_the_subagent_can_search_the_web():
    script = [
        call("WebSearch", query="Varn lighthouse"),
        delegate("searcher", "Who built Varn?", ["Lead: the harbour archive."]),
        lambda request: latest(request, r"Lead: .*archive\."),
    ]
    run = rehearse("research", "Who built it?", script=script)

    # The engine lists a subagent's tools to the agent too. It is the gate that refuses them.
    assert (run.calls[0].tool, run.calls[0].status) == ("WebSearch", "denied")
    assert {tool["name"] for tool in run.requests[2]["tools"]} == {"WebSearch", "WebFetch"}
    assert "You search the web for one question" in json.dumps(run.requests[2]["system"])
    assert run.result.text == "Lead: the harbour archive."


def test_a_save_that_parks_goes_through_once_answered(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "plan.txt").write_text("new")
    (project / "agentkit.toml").write_text('[rules]\nask = ["save_to_sources"]\n')

    with ScriptedModel([call("keep_file", path="plan.txt"), "Waiting.", "Kept."]) as model:
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home"), **model.env}

        def agentkit(*arguments):
            command = [sys.executable, "-m", "agentkit", *arguments]
            return subprocess.run(command, cwd=project, env=env, input=b"", check=False).returncode

        assert agentkit("run", "research", "Keep plan.txt") == 5
        assert not (project / "sources/plan.txt").exists()
        assert agentkit("answer", "last", "yes") == 0

    assert (project / "sources/plan.txt").read_text() == "new"
