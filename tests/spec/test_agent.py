import json
from pathlib import Path

import pytest
from pydantic import BaseModel, field_validator

from agentkit import AgentkitError
from agentkit.testing import call, rehearse
from tests.support.sessions import Plain, setup_of, statuses
from tests.support.shop import Shop


def system_text(request):
    return "\n".join(block["text"] for block in request["system"])


def test_an_agent_with_no_tools_sends_a_first_request_under_4_kb():
    (request,) = rehearse(Plain, "Hello.", script=["Hi."]).requests
    assert len(json.dumps(request, separators=(",", ":"))) < 4000


def test_a_200_kb_prompt_arrives_whole():
    agent = type("Long", (Plain,), {"prompt": "All work and no play. " * 10_000 + "THE END"})
    assert agent.prompt in system_text(rehearse(agent, "Hi.", script=["Hi."]).requests[0])


def test_a_prompt_file_is_filled_from_the_config(project):
    (project / "p.md").write_bytes("\ufeffWelcome to {{ store }}.\r\n{ok}".encode())
    agent = type("FromFile", (Shop,), {"prompt": Path(project / "p.md")})
    assert setup_of(agent, project, config={"store": "Café"}).prompt == "Welcome to Café.\n{ok}"


@pytest.mark.parametrize(
    ("prompt", "message"),
    [("{{stor}}", "Did you mean 'store'"), ("{{token}}", "a secret"), ("", "needs a `prompt`")],
)
def test_a_bad_prompt_fails_loudly(project, prompt, message):
    with pytest.raises(AgentkitError, match=message):
        setup_of(type("Bad", (Shop,), {"prompt": prompt}), project)


def test_a_member_may_depend_on_the_config(project):
    class Dependent(Shop):
        @property
        def writable_dirs(self):
            return [self.config.store]

    assert setup_of(Dependent, project).files.writable == (project / "Leaf",)


def test_context_instructions_and_the_preset_reach_the_model():
    class Informed(Plain):
        prompt = "OWN PROMPT"
        coding_preset = project_instructions = True

        def context(self):
            return "It is raining."

    files = {"AGENTS.md": "Use tabs.", "CLAUDE.md": "Use spaces."}
    run = rehearse(Informed, "Hi.", script=["Hi."], files=files)
    system = system_text(run.requests[0])
    assert system.index("OWN PROMPT") > 1000
    assert "Use tabs." in system
    assert "It is raining." in run.sent
    assert "Use spaces." not in run.sent


class Count(BaseModel):
    units: int

    @field_validator("units")
    @classmethod
    def even(cls, units):
        if units % 2:
            raise ValueError("must be even")
        return units


class Counting(Plain):
    output = Count

    def format_output(self, output):
        return f"{output.units} units"


def test_the_output_model_validates_and_the_model_may_try_again():
    script = [call("StructuredOutput", units=3), call("StructuredOutput", units=4)]
    run = rehearse(Counting, "Count.", script=script, mode="plan")
    assert statuses(run) == ["error", "ok"]
    assert "must be even" in run.sent
    assert (run.result.status, run.result.data, run.result.text) == (
        "done",
        {"units": 4},
        "4 units",
    )


def test_an_agent_hears_events_and_is_closed_and_its_faults_stop_nothing():
    heard = []

    class Listening(Shop):
        async def on_event(self, event):
            heard.append(event.type)
            if event.type == "tool_call":
                raise RuntimeError("oops")

        def close(self):
            heard.append("closed")

    run = rehearse(Listening, "Go.", script=[call("stock"), "Ok."], writable_dirs="out")
    assert heard == ["start", "tool_call", "tool_result", "result", "closed"]
    assert any(e.type == "notice" and "oops" in e.text for e in run.events)
    assert run.result.status == "done"


def test_an_unknown_builtin_tool_is_the_authors_error():
    with pytest.raises(AgentkitError, match="Did you mean 'Read'"):
        rehearse(type("Bad", (Plain,), {"builtin_tools": ("Reed",)}), "Hi.", script=[])
