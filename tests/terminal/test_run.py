from agentkit.testing import call, reply
from tests.support.shop import ledger


def test_progress_and_markdown(terminal, model):
    model.add(call("stock"), reply("# Stock\n\n**Tea** is <b>low</b> [red]\x1b[2J.", delay=0.5))
    screen = terminal("run", "shop", "Go.")
    screen.see("Thinking")
    assert screen.finish() == 0
    assert "✓ stock()  did stock tea" in screen.text
    assert "Tea is <b>low</b> [red]\\x1b[2J." in screen.text
    assert "Thinking" not in screen.text


def test_no_color_means_no_colour(terminal, model):
    model.add(call("stock"), "# Title `code`")
    screen = terminal("run", "shop", "Go.", env={"NO_COLOR": "1"})
    assert screen.finish() == 0
    assert {cell.fg for row in screen.screen.buffer.values() for cell in row.values()} == {
        "default"
    }


def test_a_long_question_is_all_there_and_answerable_even_with_piped_input(
    terminal, model, project
):
    model.add(call("order", item="\n".join(f"line {n}." for n in range(200))), "Ordered.")
    screen = terminal("run", "shop", before="echo Go. |")
    screen.type("1\r")  # Before the question, so it must not count.
    screen.see("❯")
    assert "1  Yes\n  2  No" in screen.visible
    assert all(f"line {n}." in screen.text for n in range(200))
    screen.type("\r")
    screen.see("❯", times=2)
    assert ledger(project) == []
    screen.type("1\r")
    assert screen.finish() == 0
    assert len(ledger(project)) == 200


def test_ctrl_c_at_a_question_interrupts(terminal, model, project):
    model.add(call("order"))
    screen = terminal("run", "shop", "Go.")
    screen.see("❯")
    screen.type("\x03")
    assert (screen.finish(), ledger(project)) == (130, [])


def test_another_process_can_answer_the_terminals_question(terminal, agentkit, model):
    model.add(call("order"), "Understood.")
    screen = terminal("run", "shop", "Go.")
    screen.see("❯")
    agentkit("answer", "last", "no:", "too", "dear")
    assert screen.finish() == 0
    assert "too dear" in model.sent


def test_a_terminal_asks_for_trust_once(terminal, agentkit, model, project):
    (project / "agentkit.toml").write_text("mode = 'autonomous'")
    model.add("Hi.", "Hi.")
    for said, code in (("\r", 2), ("yes\r", 0)):
        screen = terminal("run", "shop", "Go.")
        screen.see("Trust them?")
        assert 'mode = "autonomous"' in screen.text
        screen.type(said)
        assert screen.finish() == code
    agentkit("run", "shop", "Go.")
