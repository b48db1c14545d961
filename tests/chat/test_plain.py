import json

import pytest

from agentkit.testing import call, failure
from tests.support.shop import TOKEN, ledger


def test_a_line_in_and_an_answer_out(agentkit, model, project):
    model.add("**One** \x1b[2J.", call("order"), "Two.")
    done = agentkit(
        "chat", "shop", input="Hi.\r\n\n/nonsense\n/mcp\nOrder.\nyes\n/exit\nNever sent.\n"
    )
    assert done.stdout == "**One** \\x1b[2J.\nTwo.\n"
    assert "There is no command /nonsense" in done.stderr
    assert "\x1b" not in done.stderr
    assert ledger(project) == ["order tea"]
    assert not any(text in model.sent for text in ("nonsense", "Never sent"))


@pytest.mark.parametrize("then", ["", "/exit\nyes\n", "/quit \r\nyes\n"])
def test_leaving_at_a_question_parks(agentkit, model, then):
    model.add(call("order"))
    agentkit("chat", "shop", input=f"Order.\n{then}", code=5)
    assert agentkit.json("runs", "list")[0]["status"] == "parked"


def test_compact_replaces_the_conversation_and_leaks_nothing(agentkit, model, project):
    (project / "a.txt").write_text(TOKEN)
    model.add(
        call("Read", file_path="a.txt"), "One.", "<summary>We spoke of tea.</summary>", "Two."
    )
    done = agentkit("chat", "shop", input="A long question.\n/compact\n/clear\n /clear\n")
    assert "has been summarised" in done.stderr
    request = json.dumps(model.requests[-1])
    assert ("We spoke of tea." in request, "A long question." in request) == (True, False)
    assert (done.stdout, "s3cret" in model.sent) == ("One.\nTwo.\n", False)


def test_shells_complete_agents_and_runs(agentkit, model):
    def complete(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        return agentkit(env={"_AGENTKIT_COMPLETE": "complete_bash", **words}).stdout.split()

    model.add("Hi.")
    run = agentkit.json("run", "shop", "Hi.")["run"]
    assert complete("agentkit chat sh") == ["shop"]
    assert complete("agentkit resume 2") == complete("agentkit runs show 2") == [run]


def test_with_no_terminal_a_failed_turn_is_the_exit_code(agentkit, model):
    model.add(failure(400))
    assert agentkit("chat", "shop", input="Hi.\n", code=3).stdout == ""
