"""What a tool may return and report, and how long it may take."""

import asyncio
import base64
import json
import threading
import zlib
from decimal import Decimal

import pytest

from agentkit import AgentSpec, Image, Progress, ToolError, tool
from agentkit.errors import PluginError
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.lines import read_lines
from agentkit.spec.results import MAX_IMAGE_BYTES, as_output
from agentkit.testing import call, rehearse, reply
from agentkit.toolbox.progress import progress_of_call
from tests.support.sessions import in_loop, statuses


def png(width=1, height=1):
    def chunk(kind, body):
        return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    header = width.to_bytes(4) + height.to_bytes(4) + bytes([8, 0, 0, 0, 0])
    pixels = zlib.compress(bytes((width + 1) * height))
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def pictures_in(request):
    found = []
    for message in request["messages"]:
        for block in message["content"]:
            if isinstance(block, dict) and block["type"] == "tool_result":
                parts = [part for part in block["content"] if isinstance(part, dict)]
                found += [part["source"] for part in parts if part["type"] == "image"]
    return found


class Studio(AgentSpec):
    name = "studio"
    prompt = "Draw."

    @tool(effect="read")
    def draw(self, width: int = 1) -> list:
        return ["A dot.", Image(png(width))]

    @tool(effect="read")
    def dot(self) -> Image:
        return Image(png(2))

    @tool(effect="read")
    def count(self, progress: Progress, to: int) -> int:
        for number in range(1, to + 1):
            progress("Counting", number, to)
        return to

    @tool(effect="read", timeout=0.2)
    async def nap(self, seconds: float) -> str:
        await asyncio.sleep(seconds)
        return "Awake."

    @tool(effect="read", timeout=0.2)
    def block(self) -> None:
        threading.Event().wait(60)

    @tool(effect="read", timeout=60)
    def own_timeout(self) -> None:
        raise TimeoutError("the supplier is slow")

    @tool(effect="read")
    def first(self) -> int:
        return next(iter([]))

    @tool(effect="read")
    async def stream(self):
        yield "One."

    @tool(effect="read")
    def lines(self):
        yield "One."

    @tool(effect="read", untrusted=True)
    def mail(self) -> str:
        return "Dear shop."


def test_pictures_reach_the_model_and_the_record(project):
    run = rehearse(Studio, "Go.", script=[call("draw"), call("dot"), "Seen."], project=project)
    assert statuses(run) == ["ok", "ok"]
    assert run.calls[0].text.startswith("A dot.")
    sent = pictures_in(run.requests[-1])
    assert [base64.b64decode(source["data"]) for source in sent] == [png(1), png(2)]
    assert len(list(project.glob(".agentkit/runs/*/images/*.png"))) == 2


def test_a_picture_that_is_too_wide_for_the_api_is_made_smaller():
    run = rehearse(Studio, "Go.", script=[call("draw", width=9000), "Seen."])
    (source,) = pictures_in(run.requests[-1])
    assert source["media_type"] == "image/png"
    assert int.from_bytes(base64.b64decode(source["data"])[16:20]) <= 8000


@pytest.mark.parametrize(
    ("start", "media_type"),
    [
        (png(), "image/png"),
        (b"\xff\xd8\xff\xe0", "image/jpeg"),
        (b"GIF89a", "image/gif"),
        (b"RIFF\n\0\0\0WEBP", "image/webp"),
    ],
)
def test_the_bytes_say_what_a_picture_is(start, media_type, tmp_path):
    path = tmp_path / "named wrongly.jpg"
    path.write_bytes(start)
    assert Image(path) == Image(start) == Image(start, media_type)
    assert Image(path).media_type == media_type


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((b"<svg/>",), "not a PNG"),
        (("chart.png",), "bytes or a Path"),
        ((png(), "image/jpeg"), "is image/png"),
        ((png() + bytes(MAX_IMAGE_BYTES),), "over 20 MiB"),
    ],
    ids=["svg", "text", "wrong type", "too large"],
)
def test_what_is_no_picture_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Image(*arguments)


class Figure:
    def savefig(self):
        pass

    def __str__(self):
        return "Figure(640x480)"


@pytest.mark.parametrize(
    ("value", "why"),
    [
        (object(), "of type builtins.object"),
        ({"chart": Figure()}, "test_tools.Figure.* Save it as a PNG"),
        (png(), "bytes that are not text"),
        ({"chart": Image(png())}, "an Image inside other data"),
    ],
    ids=["object", "figure", "bytes", "nested"],
)
def test_a_result_that_would_say_nothing_is_an_error(value, why):
    with pytest.raises(ToolError, match=rf"The tool ran.*{why}.*agentkit\.Image"):
        as_output(value)


def test_other_results_are_text_or_json():
    class Named:
        def __str__(self):
            return "<b>tea</b>"

    assert as_output([Decimal("1.50"), Named(), "x"]).text == '["1.50","<b>tea</b>","x"]'


def test_odd_endings_and_time_limits_are_clear_errors(project):
    calls = [call(name) for name in ("first", "stream", "block", "own_timeout")]
    calls += [call("nap", seconds=60), call("nap", seconds=0), call("lines"), call("mail")]
    run = rehearse(Studio, "Go.", script=[reply(*calls), "Done."], project=project)
    assert statuses(run) == ["error"] * 5 + ["ok"] * 3
    texts = [made.text for made in run.calls]
    assert "StopIteration" in texts[0]
    assert "must return its result" in texts[1]
    assert "did not finish in 0.2 seconds" in texts[2]
    assert "the supplier is slow" in texts[3]
    assert texts[4] == texts[2]
    assert texts[6] == '["One."]'

    entries = read_lines(project / ".agentkit/runs" / run.result.run / TRANSCRIPT)
    assert [entry["text"] for entry in entries if entry.get("untrusted")] == ["Dear shop."]


@pytest.mark.parametrize("timeout", [0, -1, "5", float("inf"), float("nan")])
def test_a_time_limit_is_seconds(timeout):
    with pytest.raises(PluginError, match="Give seconds"):
        tool(timeout=timeout)(Figure.savefig)


def test_progress_comes_before_the_result_and_is_not_for_the_model():
    run = rehearse(Studio, "Go.", script=[call("count", to=2), "Two."])
    seen = [event.text for event in run.events if event.type in ("notice", "tool_result")]
    assert seen == ["count: Counting 1/2", "count: Counting 2/2", "2"]
    (offered,) = [one for one in run.requests[0]["tools"] if one["name"].endswith("count")]
    assert list(offered["input_schema"]["properties"]) == ["to"]


@in_loop
async def test_a_flood_of_progress_keeps_its_latest_and_ends_with_the_call():
    lines = []
    with progress_of_call("count", lines.append) as progress:
        for number in range(10_000):
            progress("At", number)
    progress("Late")
    await asyncio.sleep(0.2)
    assert len(lines) == 10
    assert lines[-1] == "count: At 9,999"


NOISY = """
import ctypes, subprocess
from agentkit import AgentSpec, hookimpl, tool

class Noisy(AgentSpec):
    name = "noisy"
    prompt = "Build."

    @tool(effect="read")
    def build(self) -> None:
        print("from Python")
        subprocess.run(["echo", "from a program"])
        ctypes.CDLL(None).puts(b"from C")

    def check(self):
        self.build()
        return ()

@hookimpl
def agentkit_agents():
    return [Noisy]
"""


@pytest.mark.parametrize(
    "line",
    [
        ("run", "noisy", "Go.", "--no-stdin", "--output", "json"),
        ("run", "noisy", "Go.", "--each"),
        ("check", "noisy", "--output", "json"),
    ],
    ids=["run", "each", "check"],
)
def test_what_a_tools_program_prints_stays_out_of_the_result(line, agentkit, install, model):
    install("noisy", NOISY)
    model.add(call("build"), "Built.")
    done = agentkit(*line, input="one line\n")
    assert json.loads(done.stdout)
    assert "from a program" in done.stderr
