import threading
from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from agentkit import AgentkitError, AgentSpec, ToolError, tool
from agentkit.testing import call, rehearse, reply
from tests.support.sessions import Plain, statuses


class Line(BaseModel):
    item: str
    units: int


class Typed(Plain):
    @tool(effect="read", label="Book {day}", result_line=str.upper)
    def book(
        self,
        day: date,
        lines: list[Line],
        json: Annotated[int, Field(ge=1, description="A priority")] = 1,
        speed: Literal["slow", "fast"] = "slow",
    ) -> dict:
        """Book a delivery."""
        return {"weekday": day.strftime("%A"), "first": lines[0].item, "json": json}

    @tool(effect="read")
    async def refuse(self):
        raise ToolError("Out of stock.")

    @tool(effect="read")
    def crash(self):
        raise SystemExit(3)

    @tool(effect="read")
    def flood(self):
        return "line\n" * 50_000 + "the end"


def test_the_signature_is_the_schema_and_the_validation():
    good = {"day": "2027-01-01", "lines": [{"item": "tea", "units": "2"}]}
    script = [call("book", **good), call("book", **good, json=0), call("book", **good, x=1), "Ok."]
    run = rehearse(Typed, "Go.", script=script)

    offered = next(t for t in run.requests[0]["tools"] if t["name"] == "mcp__plain__book")
    assert offered["description"] == "Book a delivery."
    assert offered["input_schema"]["required"] == ["day", "lines"]
    assert offered["input_schema"]["properties"]["json"]["description"] == "A priority"
    assert statuses(run) == ["ok", "error", "error"]
    assert run.calls[0].text == '{"weekday":"Friday","first":"tea","json":1}'
    assert "json: Input should be greater than or equal to 1" in run.calls[1].text
    assert run.result.denials == ()
    assert run.events[1].label == "Book 2027-01-01"
    assert run.events[2].summary.startswith('{"WEEKDAY"')


def test_a_failing_tool_tells_the_model_and_the_run_goes_on():
    run = rehearse(Typed, "Go.", script=[call("refuse"), call("crash"), "Ok."])
    assert [(c.status, c.text) for c in run.calls] == [
        ("error", "Out of stock."),
        ("error", "SystemExit: 3"),
    ]
    assert run.result.status == "done"


def test_a_long_result_is_cut_and_the_rest_can_be_searched():
    def search(request):
        text = request["messages"][-1]["content"][0]["content"][0]["text"]
        folder = text.rpartition("All of it is in ")[2].rpartition("/")[0]
        return call("Grep", pattern="the end", path=folder, output_mode="content")

    agent = type("Searching", (Typed,), {"builtin_tools": ("Grep",)})
    run = rehearse(agent, "Go.", script=[call("flood"), search, "Ok."])
    assert len(run.calls[0].text) < 61_000
    assert run.calls[1].text.endswith("50001:the end")


def test_a_sync_tool_never_blocks_the_loop():
    released = threading.Event()

    class Waiting(Plain):
        @tool(effect="read")
        def wait(self):
            return released.wait(30)

        @tool(effect="read")
        async def release(self):
            released.set()

    run = rehearse(Waiting, "Go.", script=[reply(call("wait"), call("release")), "Ok."])
    assert run.calls[0].text == "true"


def test_a_tool_named_like_a_member_is_only_a_tool():
    class Clashing(Plain):
        @tool(effect="read")
        def guard(self, door: str):
            return f"guarding {door}"

        @tool(effect="read")
        def model(self):
            return "T-1"

        @tool(effect="read", name="run")
        def run_it(self):
            return self.run.id

    class Child(Clashing):
        pass

    run = rehearse(
        Child, "Go.", script=[call("guard", door="A"), call("model"), call("run"), "Ok."]
    )
    assert [c.text for c in run.calls] == ["guarding A", "T-1", run.result.run]


@pytest.mark.parametrize("name", ["config", "settings", "run", "files"])
def test_a_tool_may_not_hide_what_the_host_gives(name):
    def method(self):
        pass

    with pytest.raises(AgentkitError, match=f'@tool\\(name="{name}"\\)'):
        type("Bad", (AgentSpec,), {name: tool(method)})


def test_a_bad_declaration_fails_at_import():
    with pytest.raises(AgentkitError, match="Did you mean 'read'"):
        tool(effect="reed")(lambda self: None)
    with pytest.raises(AgentkitError, match="its own name"):
        tool(name="any")(lambda self, **anything: None)
