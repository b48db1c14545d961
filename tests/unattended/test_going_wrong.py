"""What a run leaves behind when its tools break, and how it ends when its model is stuck."""

import pytest

import agentkit
from agentkit.runs import find_run
from agentkit.testing import call, delegate
from tests.support.shop import TOKEN, Shop


def errors_log(project):
    path = find_run("last", project).folder / "errors.log"
    return path.read_text() if path.exists() else None


def test_a_tools_crash_leaves_a_scrubbed_traceback_that_the_model_never_sees(project, model):
    model.add(call("leak", how="tool_error"), "Oh.", call("leak", how="crash"), "Oh.")
    agentkit.run(Shop, "Go.", project=project)
    assert errors_log(project) is None
    assert agentkit.run(Shop, "Go.", project=project).status == "done"
    log = errors_log(project)
    assert "The tool leak failed\nTraceback" in log
    assert "shop.py" in log
    assert "ValueError: the token is [secret:token]" in log
    assert TOKEN not in log
    assert "Traceback" not in model.sent


@pytest.mark.parametrize("member", ["guard", "on_event"])
def test_the_agents_other_code_leaves_one_too(project, model, member):
    def broken(self, _given):
        return {}["shelf"]

    model.add(call("stock"), "Oh.")
    agentkit.run(type("Broken", (Shop,), {member: broken}), "Go.", project=project)
    assert errors_log(project).count("KeyError: 'shelf'") == 1


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([call("scrap")] * 9, id="denied by a rule"),
        pytest.param([call("Read", file_path=".env")] * 9, id="denied by the file scope"),
        pytest.param([call("stock", item=[])] * 9, id="wrong arguments"),
        pytest.param([call("no_such_tool")] * 9, id="no such tool"),
        pytest.param([call("scrap"), call("stock")] * 9, id="between allowed calls"),
        pytest.param([delegate("scout", "Look.", [call("scrap")] * 9)], id="in a subagent"),
    ],
)
def test_a_model_that_repeats_a_refused_call_is_stopped(project, model, steps):
    model.add(*steps, "Never said.")
    result = agentkit.run(Shop, "Go.", project=project, rules={"deny": ["scrap"]})
    assert (result.status, result.retryable) == ("limit", False)
    assert "refused 5 times" in result.error
    assert len(model.requests) <= 9


def test_different_refusals_and_repeated_allowed_calls_go_on(project, model):
    refused = [call("scrap", item=str(number)) for number in range(6)]
    model.add(*refused, *[call("scrap")] * 4, *[call("stock")] * 6, "Done.")
    result = agentkit.run(Shop, "Go.", project=project, rules={"deny": ["scrap"]})
    assert result.status == "done"
