import base64
import json
import signal

import pytest

from agentkit.testing import call, delegate, reply
from agentkit.testing.rehearsal import write_files
from tests.support.command import processes_in, stored_text
from tests.support.shop import TOKEN, ledger

ESC, UP, DOWN, SHIFT_TAB = "\x1b", "\x1b[A", "\x1b[B", "\x1b[Z"
CTRL_C, CTRL_D, CTRL_O, CTRL_R = "\x03", "\x04", "\x0f", "\x12"
ASKING = "Type a number"


@pytest.fixture
def chat(terminal, model):
    def start(*args, **options):
        screen = terminal(*(args or ("chat", "shop", "--write", "out")), **options)
        screen.see("$0.0")
        return screen

    return start


def idle(screen):
    screen.wait(lambda: "tokens ·" in screen.visible and "Esc interrupts" not in screen.visible)


def leave(screen, code=0):
    idle(screen)
    screen.type(CTRL_D)
    assert screen.finish() == code


def last_message(model):
    users = [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "user"]
    return users[-1] if isinstance(users[-1], str) else users[-1][-1]["text"]


def test_a_conversation_streams_as_markdown_and_stays_in_the_scrollback(chat, model, project):
    answer = "# 在庫\n\n**Tea** [bold]is[/] \x1b[2Jlow 🍵.\n\n" + "".join(
        f"- item {n}.\n" for n in range(40)
    )
    model.add(call("stock"), reply(answer, chunk_size=5))
    screen = chat()
    screen.type("Qué hay? 日本語\r")
    screen.see("item 39.")
    screen.see("240 tokens")
    screen.resize(20, 50)
    screen.type("/usage\r")
    screen.see("200 in, 40 out")
    screen.wait(lambda: screen.visible.count("guided ·") == 1)
    screen.type("/copy\r")
    screen.see("clipboard")
    leave(screen)
    assert base64.b64encode(answer.encode()) in screen.raw
    assert "Keeps the shelves full." in screen.text
    assert "Tea [bold]is[/] \\x1b[2Jlow 🍵." in screen.text
    assert [screen.text.count(f"item {n}.") for n in (0, 10)] == [1, 1]
    assert "agentkit resume 2" in screen.text
    assert "Qué hay? 日本語" in model.sent
    assert processes_in(project) == []


def test_keys_typed_beforehand_never_answer_and_stay_in_the_draft(chat, model, project):
    model.add(reply(call("order"), delay=1), "Not ordered.", "Queued one answered.")
    screen = chat()
    screen.type("Go.\r1\rhalf a thought")
    screen.see("Queued: 1")
    screen.see(ASKING)
    screen.type("\r")
    assert (ledger(project), ASKING in screen.visible) == ([], True)
    screen.type("too dear\r")
    screen.see("Queued one answered.")
    screen.see("❯ half a thought")
    assert (ledger(project), "too dear" in model.sent) == ([], True)


def test_the_panels_for_a_plan_a_choice_and_a_long_approval(chat, model, project):
    long = "\n".join(f"line {n}." for n in range(200))
    choice = call("ask_human", question="Which?", options=["tea", "gin", "rum"], multiple=True)
    model.add(
        call("present_plan", plan="1. **Order** it"), choice, call("order", item=long), "Done."
    )
    screen = chat()
    screen.type("/plan Restock.\r")
    screen.see("Keep planning")
    screen.see("plan ·")
    screen.type(DOWN + "\r")
    screen.see("one or more numbers")
    screen.type("1 3\r")
    screen.see("Yes for this run")
    assert all(f"line {n}." in screen.text for n in range(200))
    screen.type(UP + UP + UP + "\r")
    screen.see("Done.")
    screen.see("guided ·")
    assert (len(ledger(project)), "answered: tea\nrum" in model.sent) == (200, True)


def test_esc_and_ctrl_c_interrupt_and_the_chat_goes_on(chat, model, project):
    model.add(
        delegate("scout", "Look.", [call("Bash", command="sleep 99")]), call("order"), "Here."
    )
    screen = chat()
    screen.type("Go.\r")
    screen.see("scout: Run sleep 99")
    screen.type(ESC)
    screen.see("Interrupted.")
    idle(screen)
    screen.type("Again.\r")
    screen.see(ASKING)
    screen.type(CTRL_C)
    screen.see("✗ Order tea")
    idle(screen)
    screen.type("Hello?\r")
    screen.see("Here.")
    idle(screen)
    screen.type(f"draft{CTRL_C}{CTRL_C}")
    screen.see("Ctrl+C again")
    screen.type(CTRL_C)
    assert (screen.finish(), ledger(project)) == (0, [])


def test_multi_line_input_paste_completion_and_scrubbed_history(chat, model, project):
    write_files(
        project,
        {"my notes.md": "Note text.", "my.pem": "", "agentkit.toml": "denied_paths = ['*.pem']"},
    )
    model.add("One.", "Two.", "Three.")
    screen = chat()
    screen.type(f"a\\\rb{ESC}\r\x1b[200~c\r{TOKEN}\x1b[201~\r")
    screen.see("One.")
    assert last_message(model) == "a\nb\nc\n[secret:token]"
    screen.type("See @my\t")
    screen.see('@"my notes.md"')
    screen.type("\r")
    screen.see("Two.")
    assert "Note text." in model.sent
    screen.type("/he\t")
    screen.see("/help")
    screen.type("\r")
    screen.see("Shift+Tab")
    leave(screen)
    assert "s3cret" not in screen.text + stored_text(project)

    screen = chat()
    screen.type(f"{CTRL_R}See")
    screen.see("my notes.md")
    screen.type("\r")
    screen.type("\r")
    screen.see("Three.")


def test_modes_models_levels_and_the_task_list(terminal, model, install):
    install(
        "fancy",
        """
        from agentkit import Header, hookimpl
        from tests.support.shop import Shop

        class Fancy(Shop):
            name, builtin_tools, subagents = "fancy", ("TodoWrite",), ()
            header = Header("The Leaf", {"Till": "open"}, logo="(o)")
            theme = {"accent": "green", "muted": "italic"}

        agentkit_agents = hookimpl(lambda: [Fancy])
        """,
    )
    todo = {"content": "Count the tea", "activeForm": "Counting", "status": "in_progress"}
    model.add(
        call("TodoWrite", todos=[todo]), call("stock"), "One.", call("stock"), call("stock"), "Two."
    )
    screen = terminal("chat", "fancy", "--set", "theme.accent=blue")
    screen.see("Till  open")
    assert screen.screen.buffer[1][0].fg == "blue"
    screen.type(SHIFT_TAB)
    screen.see("plan ·")
    screen.type(f"/model haiku\r/mode guided\r{CTRL_O}Go.\r")
    screen.see("One.")
    screen.see("▸ Count the tea")
    assert "{}\n    did stock tea" in screen.text
    screen.type(f"{CTRL_O}Go.\r")
    screen.see("Two.")
    assert "✓ stock ×2" in screen.text
    screen.see("guided · haiku")
    assert "haiku" in model.requests[0]["model"]


def test_piped_text_is_the_first_turn_and_the_keyboard_takes_over(chat, model):
    model.add("Read it.", "Heard you.")
    screen = chat("chat", "assistant", before="exec < <(echo /exit is my note);")
    screen.see("Read it.")
    assert last_message(model) == "/exit is my note\n"
    screen.type("And now?\r")
    screen.see("Heard you.")
    screen.process.send_signal(signal.SIGTERM)
    assert screen.finish() == 143


def test_a_message_typed_during_resume_is_answered_in_the_resumed_run(chat, agentkit, model):
    model.add("Old answer.", "Resumed answer.", "Fresh answer.")
    old = agentkit.json("run", "shop", "Old question.")["run"]
    screen = chat()
    screen.type(f"/resume {old}\rAnd then?\r")
    screen.see("Resumed answer.")
    assert "❯ Old question.\n\nOld answer." in screen.text
    assert "Old question." in json.dumps(model.requests[-1])
    screen.type("/new\rHello.\r")
    screen.see("Fresh answer.")
    assert "Old question." not in json.dumps(model.requests[-1])
    screen.type("/resume\r")
    screen.see(ASKING)
    screen.type("1\r")
    screen.see("Old answer.", times=2)
    leave(screen)
    assert len(agentkit.json("runs", "list")) == 2


def test_the_picker_reopens_a_run_and_its_question_is_asked_again(
    terminal, agentkit, model, project
):
    model.add(call("order"), "Ordered.")
    agentkit("run", "shop", "Buy tea.", code=5)
    screen = terminal("resume")
    screen.see("shop  0 min ago  waiting  $0.00")
    screen.type("\r")
    screen.see(ASKING)
    screen.type(CTRL_D)
    assert screen.finish() == 5

    screen = terminal("chat", "shop", "--continue")
    screen.see(ASKING)
    screen.type("/exit\r")
    assert screen.finish() == 5

    screen = terminal("chat", "shop", "--continue", "--language", "es")
    screen.see("Escribe un número")
    assert "❯ Buy tea." in screen.text
    screen.type("1\r")
    screen.see("Ordered.")
    assert ledger(project) == ["order tea"]


def test_an_agent_that_edits_is_offered_a_folder_and_its_change_can_be_undone(chat, model, project):
    model.add(call("Write", file_path="drafts/a.md", content="a"), "Written.")
    screen = chat("chat", "shop")
    screen.see(ASKING)
    screen.type("1\rWrite.\r")
    screen.see("Written.")
    assert (project / "drafts/a.md").exists()
    screen.type("/undo\r")
    screen.see("Restored drafts/a.md")
    assert not (project / "drafts/a.md").exists()


def test_a_200_kb_reply_arrives_whole(chat, model):
    model.add(
        reply("".join(f"Paragraph {n}. {'word ' * 195}\n\n" for n in range(200)) + "The end.")
    )
    screen = chat()
    screen.type("Go.\r")
    screen.wait(lambda: "The end." in screen.visible)
    leave(screen)
    assert screen.text.count("Paragraph ") == 200


@pytest.mark.parametrize("args", [["chat"], ["wizard"], ["chat", "shop"]])
def test_ctrl_c_at_the_programs_own_prompts_leaves_the_terminal_sane(terminal, project, args):
    screen = terminal(*args)
    screen.see("›")
    screen.type(CTRL_C)
    assert (screen.finish(), (project / "agentkit.toml").exists()) == (130, False)


def test_steering_an_edits_diff_a_shell_command_and_undo(chat, model, project):
    write_files(project, {"app.py": "rate = 1\n", ".gitignore": "*.log"})
    agent = "---\nname: dev\ndescription: Codes.\ntools: Read, Edit, Bash\n---\nCode."
    write_files(project, {"dev.md": agent})
    waiting = call("Bash", command="until [ -e go ]; do sleep 0.1; done; seq 9; exit 3")
    edit = call("Edit", file_path="app.py", old_string="1", new_string="\x1b[2J2")
    model.add(call("Read", file_path="app.py"), waiting, edit, "Changed.")
    screen = chat("chat", "./dev.md", "--write", ".")
    screen.type("/diff\r")
    screen.see("No file has been changed.")
    screen.type("Go.\r")
    screen.see("Run until")
    screen.type("Make it two.\r")
    screen.see("❯ Make it two.", times=1)
    screen.type("/usage\r")
    screen.see("Queued: /usage")
    (project / "go").touch()
    screen.see("Tokens:")
    assert "    Exit code 3 …\n    5\n    6\n    7\n    8\n    9\n" in screen.text
    assert "Make it two." in json.dumps(model.requests[2])
    assert "    -rate = 1\n    +rate = \\x1b[2J2" in screen.text

    screen.type("!echo '# not *markdown*' | tee notes x.log; cat .env\r")
    screen.see("\n# not *markdown*")
    idle(screen)
    screen.type("/diff -1\r")
    screen.see("+++ b/notes")
    screen.type("/undo\r")
    screen.see("Restored notes")
    screen.see("Left out, as ignored: x.log", times=2)
    screen.type("/undo\r")
    screen.see("Restored app.py")
    leave(screen)
    assert ((project / "app.py").read_text(), len(model.requests)) == ("rate = 1\n", 4)
