from dataclasses import replace

from agentkit.testing import call, delegate, rehearse, reply
from tests.support.sessions import statuses
from tests.support.shop import Shop, ledger


def test_only_declared_types_start_and_with_only_their_own_tools():
    inside = [
        call("Glob", pattern="*"),
        call("mcp__shop__leak"),
        call("Agent"),
        call("Bash", command="echo hi"),
        "Ok.",
    ]
    script = [
        delegate("general-purpose", "Do anything.", ["Never."]),
        delegate("scout", "Look.", inside),
        call("Bash", command="echo hi"),
        "Done.",
    ]
    run = rehearse(Shop, "Go.", script=script)
    assert statuses(run) == ["denied", "ok", "denied", "denied", "denied", "ok", "denied"]
    assert run.result.text == "Done."


def test_a_call_cannot_change_a_subagents_model_or_send_it_to_the_background():
    start = delegate("scout", "Look.", ["Looked."])
    extra = {"model": "opus", "isolation": "worktree", "run_in_background": True}
    run = rehearse(Shop, "Go.", script=[replace(start, arguments=start.arguments | extra), "Done."])
    assert "Looked." in run.calls[0].text
    assert len({request["model"] for request in run.requests}) == 1


def test_a_subagent_has_its_own_turn_cap(project):
    script = [delegate("scout", "Count.", [call("stock")] * 30), "Done."]
    assert rehearse(Shop, "Go.", script=script, project=project).result.status == "done"
    assert len(ledger(project)) == 8


def test_the_budget_holds_inside_a_subagent():
    dear = reply(call("stock"), input_tokens=100_000, delay=1)
    script = [delegate("scout", "Count.", [dear] * 6), "Done."]
    run = rehearse(Shop, "Go.", script=script, max_budget_usd=0.3, model="claude-sonnet-4-6")
    assert (run.result.status, run.result.exit_code) == ("limit", 4)
    assert len(run.requests) <= 3  # The agent's, the one that passed the cap, and one under way.
    assert run.result.usage.cost_usd >= 0.3
