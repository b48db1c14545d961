"""A server's prompts, as slash commands."""

import json

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from mcp import types

from agentkit import Session, UsageError
from agentkit.toolbox.mcp.prompts import parse_arguments
from tests.support.mcp_servers import ATLAS, bare, listed
from tests.support.sessions import Plain, finish, in_loop

ROUTE = types.Prompt(
    name="route",
    arguments=[
        types.PromptArgument(name="start", required=True),
        types.PromptArgument(name="note"),
    ],
)


def configure(home, **servers):
    (home / "agentkit").mkdir(exist_ok=True)
    (home / "agentkit/agentkit.toml").write_text(tomli_w.dumps({"mcp_servers": servers}))


@pytest.mark.parametrize(
    ("typed", "start", "note"),
    [
        ("Soria", "Soria", None),
        ('"La Rioja" go', "La Rioja", "go"),
        ("Soria don't  take\nthe 'fast' road", "Soria", "don't  take\nthe 'fast' road"),
        ("note='by bus' start=Soria", "Soria", "by bus"),
        ('note="" La Rioja', "La Rioja", ""),
        ("https://maps.test/?q=1 x=2", "https://maps.test/?q=1", "x=2"),
        ('"unclosed quote', '"unclosed', "quote"),
    ],
)
def test_arguments_by_name_or_in_order(typed, start, note):
    arguments = parse_arguments(typed, ROUTE)
    assert (arguments["start"], arguments.get("note")) == (start, note)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("note=x", "'start' is missing"),
        ("strat=Soria", "no argument 'strat'"),
        ("start=a start=b", "'start' is given twice"),
        ("start=a note=b c", "'c' is one argument too many"),
    ],
)
def test_arguments_that_do_not_fit(typed, said):
    with pytest.raises(UsageError, match=said):
        parse_arguments(typed, ROUTE)


@given(st.text().filter(lambda text: '"' not in text))
def test_a_quoted_value_arrives_as_it_was_typed(value):
    assert parse_arguments(f'start="{value}"', ROUTE) == {"start": value}


@in_loop
async def test_prompts_are_commands_of_a_session(project, model):
    model.add("Planned.", "Seen.")
    async with Session.open(Plain, project=project, mcp_servers={"atlas": ATLAS}) as session:
        assert (await session.status()).commands == {}
        assert (await session.status(connect=True)).commands == {
            "atlas:route": "<start> <end> [note] Plan a route.",
            "atlas:read_map": "",
        }
        with pytest.raises(UsageError, match="Did you mean 'atlas:route'"):
            session.command("/atlass:route")
        unknown = await finish(session.command("/atlas:rout"))
        assert "Did you mean 'atlas:route'" in unknown.error
        short = await finish(session.command("/atlas:route Soria"))
        assert "'end' is missing. Write: /atlas:route <start> <end> [note]" in short.error
        assert short.rejected
        assert (await finish(session.command("/mcp__atlas__route Soria"))).error == short.error
        assert model.requests == []

        await finish(session.command("/atlas:route Soria end='La Rioja'", piped="By bus."))
        assert "Plan a route from Soria to La Rioja. Note: none\n\n<input>\nBy bus." in model.sent
        assert (await finish(session.command("/atlas:read_map"))).text == "Seen."
    last = json.dumps(model.requests[-1]["messages"])
    assert '"type": "image"' in last
    assert "[assistant]\\nA map." in last


def test_run_and_the_chat_take_a_prompt_before_any_turn(agentkit, model, home):
    configure(home, **{"my.atlas": ATLAS})
    model.add("One.", "Two.")
    assert agentkit("run", "shop", "/mcp__my_atlas__route Soria Lugo").stdout == "One.\n"
    assert "To continue" not in agentkit("run", "shop", "/my_atlas:route Soria", code=1).stderr
    assert "from Soria to Lugo" in model.sent
    done = agentkit("chat", "shop", input="/help\n/my_atlas:route Jaén Vigo\n")
    assert "<start> <end> [note] Plan a route." in done.stdout + done.stderr
    assert "from Jaén to Vigo" in model.sent


def test_the_chat_completes_a_prompt_before_any_turn(terminal, model, home, tmp_path):
    prompts = [{"name": "greet"}, {"name": "grumble"}]
    configure(home, s=bare(tmp_path, tools=[listed("a")], prompts=prompts))
    screen = terminal("chat", "shop", "--write", "out")
    screen.see("$0.0")

    def is_completed():
        screen.type("\x15/s:gre\t")
        screen.pump(0.3)
        return "/s:greet" in screen.visible

    screen.wait(is_completed)
