"""Each stated size, at its limit and one past it, with every process held to 2 GiB of data."""

import json
import re
import zipfile

import pytest

from agentkit.client import Client
from agentkit.errors import AgentkitError, UsageError
from agentkit.runs import find_run
from agentkit.testing import call, reply
from tests.support.command import Command
from tests.support.shop import TOKEN

MIB = 2**20
# The cap counts memory that is only reserved. Under 1 GiB, the idle engine reserves three quarters
# of it, and aborts at random on the largest PDF. Under 2 GiB it has about 400 MiB to spare.
DATA_CAP = 2048 * MIB


@pytest.fixture
def capped(agentkit, project, model):
    command = Command(project, data_cap=DATA_CAP)
    yield command
    command.close()


def padded(size, start="", end="", filler="some words\n"):
    room = size - len(start.encode()) - len(end.encode())
    return start + (filler * (room // len(filler) + 1))[:room] + end


def schema(size):
    return padded(size, '{"description": "', '"}', "x")


FILES = {  # The limit, the file, its content at a size, the arguments, and the refusal.
    "pdf": (20 * MIB, "a.pdf", padded, ["shop", "--attach", "a.pdf"], "over 20 MiB"),
    "config": (MIB, "agentkit.toml", lambda n: padded(n, filler="# a\n"), ["shop"], "1 MiB"),
    "agent": (4 * MIB, "a.md", lambda n: padded(n, "---\nname: a\n---\n"), ["a.md"], "4 MiB"),
    "schema": (100_000, "s.json", schema, ["shop", "--schema", "s.json"], "over 100 KB"),
    "secret": (
        2**16,
        "key",
        lambda n: padded(n, filler="k3y/"),
        ["shop", "--set", 'secrets.key={ file = "key" }'],
        "4 to 65536 characters",
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_that_a_person_brings(kind, capped, project, model):
    limit, name, content, args, refusal = FILES[kind]
    model.add(call("StructuredOutput") if kind == "schema" else "Read.", "Read.")
    (project / name).write_text(content(limit + 1))
    assert refusal in capped("run", *args, "Hi.", code=2).stderr
    assert model.requests == []
    (project / name).write_text(content(limit))
    capped("run", *args, "Hi.")
    assert kind in ("config", "secret") or len(model.sent) > 0.99 * limit


@pytest.mark.parametrize("kind", FILES)
def test_a_file_that_never_ends(kind, capped, project):
    _limit, name, _content, args, refusal = FILES[kind]
    (project / name).symlink_to("/dev/zero")
    said = capped("run", *args, "Hi.", code=2).stderr
    assert refusal in said or "1 MiB" in said


@pytest.mark.parametrize("args", [["--attach", "/dev/stdin", "--no-stdin"], []])
def test_text_to_read(args, capped, model):
    model.add("Read.")
    assert "over 8 MiB" in capped("run", "shop", *args, input=padded(8 * MIB + 1), code=2).stderr
    # The host lets this by. It is the engine that knows what the model's context holds.
    assert "too long" in capped("run", "shop", *args, input=padded(8 * MIB), code=3).stderr
    capped("run", "shop", *args, input=padded(2 * MIB, end="The end."))
    assert "The end." in model.sent
    with open("/dev/zero", "rb") as endless:  # noqa: PTH123
        assert capped.start("run", "shop", *args, stdin=endless).wait() == 2


@pytest.mark.parametrize(
    ("name", "start", "args", "code"),
    [
        ("agentkit.toml", "denied_paths = ", ["shop"], 2),
        ("s.json", '{"enum": ', ["shop", "--schema", "s.json"], 2),
        ("a.md", "---\nname: a\nother: ", ["a.md"], 0),
    ],
)
def test_deep_nesting(name, start, args, code, capped, project, model):
    model.add("Read.")
    nested = start + "[" * 20_000 + "]" * 20_000
    (project / name).write_text(nested + {"s.json": "}", "a.md": "\n---\nHelp."}.get(name, ""))
    done = capped("run", *args, "Hi.", code=code)
    assert re.search(f"{name}|64 deep", done.stderr) if code else done.stdout == "Read.\n"


def test_the_shortest_secret(capped, model):
    model.add("Read.")
    assert "4 to" in capped("run", "shop", "Hi.", "--set", "secrets.pin=123", code=2).stderr
    capped("run", "shop", "It is 7294.", "--set", "secrets.pin=7294")
    assert "It is [secret:pin]." in model.sent


def results_of(capped, model, *calls, args=(), prompt="Go.", command=("run", "a.md")):
    model.add(*calls, "Done.")
    printed = capped(*command, prompt, "--write", ".", "-o", "jsonl", *args).stdout
    return [e for e in map(json.loads, printed.splitlines()) if e["type"] == "tool_result"]


@pytest.fixture
def with_tools(project):
    (project / "a.md").write_text("---\nname: a\ntools: Bash, Read, Write, Grep\n---\nHelp.")


def test_what_a_tool_gives_back(capped, project, model, with_tools):
    sizes = (60_000, 60_001, 8 * MIB, 8 * MIB + 1, DATA_CAP)
    printing = (
        call("Bash", command=f"yes abcdefgh | head -c {size - 1}; printf z") for size in sizes
    )
    whole, cut, *_ = results_of(capped, model, *printing)
    assert (whole["text"][-1], "(1 more characters." in cut["text"]) == ("z", True)
    saved = sorted(project.glob(".agentkit/runs/*/files/*"), key=lambda path: path.stat().st_mtime)
    assert [path.read_text().endswith("was dropped.)") for path in saved] == [0, 0, 1, 1]


def test_a_search_result(capped, project, model, with_tools):
    for name, lines in (("under", 185), ("over", 195)):
        (project / name).write_text(f"{'x' * 99}\n" * lines)
    searches = (
        call("Grep", pattern="x", path=path, output_mode="content", **{"-n": False})
        for path in ("under", "over")
    )
    (project / "many").mkdir()
    for number in range(200):
        (project / "many" / f"{number:0150}").write_text("x")
    found = results_of(capped, model, *searches, call("Grep", pattern="x", path="many"))
    assert ["Narrow the search" in result["text"] for result in found] == [False, True, True]


def test_a_file_to_change(capped, project, model, with_tools):
    for name, size in (("at", 50 * MIB), ("past", 50 * MIB + 1)):
        (project / name).write_text(padded(size))
    steps = [
        step
        for name in ("at", "past")
        for step in (
            call("Read", file_path=name, limit=1),
            call("Write", file_path=name, content=""),
        )
    ]
    _, at, _, past = results_of(capped, model, *steps)
    assert (at["status"], past["status"]) == ("ok", "denied"), at["text"]
    capped("runs", "undo")
    assert (project / "at").read_text() == padded(50 * MIB)


def test_what_the_extensions_keep(capped, project, model, with_tools):
    results_of(capped, model)
    for name, size in (("at", 50 * MIB), ("past", 50 * MIB + 1)):
        (find_run("last", project).folder / "files" / name).write_text(padded(size))
    for name, size in (("at.docx", 200 * MIB), ("past.docx", 200 * MIB + 1)):
        with zipfile.ZipFile(project / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
            packed.writestr("x", bytes(size))
    quotes = ["a" * 1000, "b" * 1001]
    pages = [("at", padded(MIB - 1000)), ("past", padded(MIB + 1))]
    *kept, unpacked, bomb = results_of(
        capped,
        model,
        *(call("save_to_sources", path=name) for name in ("at", "past")),
        *(call("remember", quote=quote) for quote in quotes),
        *(
            call("knowledge_create", type="concept", slug=t, title=t, content=text)
            for t, text in pages
        ),
        *(call("extract_text", path=name) for name in ("at.docx", "past.docx")),
        args=[
            *("--set", 'extensions=["sources", "memory", "knowledge"]'),
            *("--set", "provider.context_tokens=5000000", "--model", "roomy"),
        ],
        prompt="\n".join(quotes),
        command=("resume", "last"),
    )
    assert [result["status"] for result in kept] == ["ok", "error"] * 3, kept
    assert ["200 MiB" in result["text"] for result in (unpacked, bomb)] == [False, True]


def test_a_requests_body(capped, tmp_path, model):
    model.add(reply("Read."))
    capped.start("serve", "--socket", tmp_path / "s").stdout.readline()
    client, body = Client(f"unix:{tmp_path}/s"), {"agent": "shop", "prompt": TOKEN, "piped": ""}
    room = 32 * MIB - len(json.dumps(body))
    with pytest.raises(UsageError, match="over 16 MiB"):  # So the body itself was taken.
        client.request("POST", "runs", body={**body, "piped": "x" * room})
    with pytest.raises(AgentkitError, match=r"32 MiB|Broken pipe"):
        client.request("POST", "runs", body={**body, "piped": "x" * (room + 1)})
    assert list(client.start("shop", "Hi."))[-1].text == "Read."
