"""Stand-ins, strictness, and sessions within a rehearsal."""

import pytest

import agentkit
from agentkit import Session, ToolError, UsageError, tool
from agentkit.testing import call, delegate, failure, rehearse
from tests.support.sessions import Plain, finish, statuses


class Buyer(Plain):
    builtin_tools = ("WebFetch", "Bash")

    @tool
    def order(self, item: str, units: int = 1) -> str:
        raise AssertionError("the real tool ran")

    @tool(effect="read")
    def price(self, item: str) -> int:
        raise AssertionError("the real tool ran")


def test_stand_ins_replace_any_tool_behind_the_same_gate():
    async def price(item):
        raise ToolError(f"No {item}.")

    tools = {
        "order": lambda item, units: f"{units} of {item}",
        "price": price,
        "WebFetch": lambda url, prompt: f"The page at {url}",
        "Bash": {"code": 0},
    }
    script = [
        call("order", item="tea"),
        call("order", item="jam"),
        call("order", item="tea", units="many"),
        call("price", item="jam"),
        call("WebFetch", url="https://tea.example", prompt="Read it."),
        call("WebFetch", url="https://jam.example", prompt="Read it."),
        call("Bash", command="exit 1"),
        "Done.",
    ]
    run = rehearse(
        Buyer,
        "Go.",
        script=script,
        tools=tools,
        answers=["yes", "no"],
        web_domains=["tea.example"],
        strict=True,
    )
    assert statuses(run) == ["ok", "denied", "error", "error", "ok", "denied", "ok"]
    texts = [made.text for made in run.calls]
    assert (texts[0], texts[3]) == ("1 of tea", "No jam.")
    assert (texts[4], texts[6]) == ("The page at https://tea.example", '{"code":0}')


def only_tea(item):
    assert item == "tea", "Only tea."


@pytest.mark.parametrize(
    ("stand_in", "message"),
    [(only_tea, "Only tea"), (lambda name: 3, "stand-in for price is called with item")],
)
def test_a_stand_in_that_is_itself_at_fault_fails_the_rehearsal(stand_in, message):
    script = [call("price", item="jam"), "Done."]
    with pytest.raises(AssertionError, match=message):
        rehearse(Buyer, "Go.", script=script, tools={"price": stand_in})


def test_a_misspelt_stand_in_stops_the_rehearsal_before_anything_runs():
    with pytest.raises(UsageError, match="Did you mean 'order'"):
        rehearse(Buyer, "Go.", script=[], tools={"ordr": "Done."})


def test_strict_names_what_was_left_and_why():
    script = [call("order", item="tea"), "Never said."]
    with pytest.raises(AssertionError, match=r"(?s)ended as parked.*Never said"):
        rehearse(Buyer, "Go.", script=script, strict=True)
    with pytest.raises(AssertionError, match="'yes'"):
        rehearse(Buyer, "Go.", script=["Done."], answers=["yes"], strict=True)


def test_strict_covers_the_script_of_a_subagent_that_never_started():
    script = [delegate("nobody", "Look.", ["Unheard."]), "Done."]
    with pytest.raises(AssertionError, match="Unheard"):
        rehearse(Buyer, "Go.", script=script, strict=True)


def test_strict_takes_a_lasting_failure_for_played():
    run = rehearse(Buyer, "Go.", script=[failure(400)], strict=True)
    assert run.result.status == "provider_error"


def test_a_session_that_a_tool_opens_gets_the_scripted_model(model, tmp_path, monkeypatch):
    class Manager(Plain):
        @tool(effect="read")
        def ask(self) -> str:
            return agentkit.run(Plain, "Well?").text

        @tool(effect="read")
        async def ask_again(self) -> str:
            async with Session.open(Plain) as session:
                return (await finish(session.send("Well?"))).text

    monkeypatch.chdir(tmp_path)
    script = [call("ask"), "First.", call("ask_again"), "Second.", "Done."]
    run = rehearse(Manager, "Go.", script=script, strict=True)
    assert [made.text for made in run.calls] == ["First.", "Second."]
    assert not model.requests  # This stands for the real provider, which the environment names.
    assert not (tmp_path / ".agentkit").exists()
