"""`on_open`, the guards on text, and extensions that guard and observe."""

import asyncio
from typing import ClassVar

import pytest
from pydantic import BaseModel

from agentkit import AgentSpec, Answer, Session, UsageError, tool
from agentkit.errors import PluginError
from agentkit.extending import Extension
from agentkit.spec.callbacks import callback, misfits
from agentkit.supervision.text_guards import why_prompt_is_refused
from agentkit.testing import call, rehearse
from tests.support.sessions import Plain, finish, in_loop, setup_of, statuses


@in_loop
async def test_each_session_opens_and_closes_its_agent_once(project, model):
    log = []

    class Held(Plain):
        async def on_open(self):
            log.append(f"open {self.run.id}")

        def close(self):
            log.append("close")

    model.add("One.")
    setup_of(Held, project)
    assert not log
    async with Session.open(Held, project=project) as session:
        assert log == [f"open {session.id}"]
        await finish(session.send("Go."))
    async with Session.resume(session.id, agent=Held, project=project):
        pass
    assert log == [f"open {session.id}", "close"] * 2


@in_loop
async def test_an_agent_that_fails_to_open_is_not_closed_and_leaves_no_run(project, model):
    class Broken(Plain):
        def on_open(self):
            raise OSError("no route, with s3cret-value")

        def close(self):
            raise AssertionError("closed")

    with pytest.raises(PluginError, match=r"Opening the agent 'plain'.*with \[secret:key\]"):
        async with Session.open(Broken, project=project, secrets={"key": "s3cret-value"}):
            pass
    assert not list(project.glob(".agentkit/runs/*/run.json"))


class Discreet(Plain):
    builtin_tools = ("Bash",)

    def guard_prompt(self, text):
        if "4111" in text:
            return "It holds a card number."
        if "explode" in text:
            raise KeyError("guard")
        return None

    @tool(effect="read")
    async def wait(self) -> None:
        await asyncio.sleep(0.2)


@in_loop
async def test_a_refused_message_never_reaches_the_model_by_any_route(project, model):
    (project / "card.txt").write_text("4111")
    (project / "kit/commands").mkdir(parents=True)
    (project / "kit/commands/pay.md").write_text("Pay with $ARGUMENTS.")
    model.add(call("wait"), "Fine.")
    async with Session.open(Discreet, project=project, plugin_roots=["kit"]) as session:
        for turn in (
            session.send("Pay with 4111."),
            session.send("Pay.", piped="4111"),
            session.send("Pay.", attach=[project / "card.txt"]),
            session.command("/pay 4111"),
            session.command("/pay", piped="4111"),
            session.command("!echo 4111"),
        ):
            result = await finish(turn)
            assert (result.status, result.exit_code, result.rejected) == ("refused", 6, True)
            assert result.error == "plain refused the message: It holds a card number."
        broken = await finish(session.send("explode"))
        assert (broken.status, "guard_prompt" in broken.error) == ("failed", True)
        assert not model.requests
        assert (await finish(session.command("!echo tea"))).text.strip() == "tea"

        async for event in session.send("Hello."):
            if event.type == "tool_call":
                with pytest.raises(UsageError, match="card number"):
                    await session.steer("Use 4111.")
        assert (event.status, event.text) == ("done", "Fine.")
    assert "with 4111" not in model.sent
    assert "Use 4111" not in model.sent
    assert "echo 4111" not in model.sent


class Polite(Plain):
    async def guard_answer(self, text, data):
        return None if "please" in text else "Say please."


def test_an_answer_is_sent_back_until_it_passes():
    run = rehearse(Polite, "Go.", script=["Pay.", "Pay, please."], strict=True)
    assert (run.result.status, run.result.text) == ("done", "Pay, please.")
    assert "Say please." in run.sent
    assert any(event.type == "notice" and "sent back" in event.text for event in run.events)


def test_an_answer_that_never_passes_fails_and_is_withheld():
    run = rehearse(Polite, "Go.", script=["Pay."] * 9)
    assert (run.result.status, run.result.text) == ("failed", "")
    assert "in 4 tries: Say please." in run.result.error
    assert len(run.requests) == 4


def test_sending_back_keeps_to_the_limit_of_turns():
    run = rehearse(Polite, "Go.", script=["Pay."] * 9, max_turns=2)
    assert (run.result.status, len(run.requests)) == ("limit", 2)


@in_loop
async def test_a_structured_answer_is_judged_also_after_a_park(project, model):
    class Total(BaseModel):
        units: int

    class Careful(Plain):
        output = Total

        @tool
        def order(self) -> None:
            pass

        def guard_answer(self, text, data):
            return "Too many." if data["units"] > 10 else None

    model.add(call("order"), call("StructuredOutput", units=80), call("StructuredOutput", units=8))
    async with Session.open(Careful, project=project) as session:
        assert (await finish(session.send("Go."))).status == "parked"
        result = await finish(session.answer(Answer("yes")))
    assert (result.status, result.data) == ("done", {"units": 8})


class Auditor(Extension):
    heard: ClassVar[list] = []

    def guard(self, call):
        return "Not the ledger." if "ledger" in str(call.arguments) else None

    async def on_event(self, event):
        self.heard.append(event.type)
        if event.type == "tool_call":
            event.arguments.clear()
            raise KeyError("listener")


def test_an_extension_guards_any_tool_and_hears_each_event(install):
    class Reader(Plain):
        builtin_tools = ("Read",)
        extensions = ("auditor",)

    source = f"""
        from agentkit import hookimpl

        @hookimpl
        def agentkit_extensions():
            return {{"auditor": "{__name__}:Auditor"}}
    """
    install("auditor", source)
    script = [call("Read", file_path="ledger"), call("Read", file_path="menu"), "Done."]
    run = rehearse(Reader, "Go.", script=script, files={"ledger": "owed", "menu": "tea"})
    assert statuses(run) == ["denied", "ok"]
    assert run.calls[0].text == "Not the ledger."
    assert run.calls[1].arguments
    assert {"start", "tool_call", "denial", "tool_result", "result"} <= set(Auditor.heard)
    assert "text" not in Auditor.heard
    assert any("extension 'auditor' failed" in getattr(event, "text", "") for event in run.events)


class Socket:
    def on_open(self, socket):
        return f"opened {socket}"


class Older(AgentSpec, Socket):
    """It has its own uses for each name that the host came to call later."""

    name = "older"
    prompt = "Answer."
    guard_prompt = "You guard the door."

    @tool(effect="read")
    def guard_answer(self, text: str, data: str) -> str:
        return f"{text} {data}"


def test_an_older_agents_own_use_of_a_name_is_left_alone():
    script = [call("guard_answer", text="a", data="b"), "Done."]
    run = rehearse(Older, "Go.", script=script, strict=True)
    assert (run.result.status, run.calls[0].text) == ("done", "a b")
    assert Older().on_open("s") == "opened s"
    assert Older().guard_answer("a", "b") == "a b"
    (warning,) = [event.text for event in run.events if event.type == "notice"]
    assert warning.startswith("Older.on_open is not called by agentkit")


def sanitiser(self, text: str) -> str:
    return text


def unreadable(self):
    raise AssertionError("read")


@pytest.mark.parametrize(
    ("base", "name", "member", "outcome"),
    [
        (AgentSpec, "on_open", lambda self: None, "called"),
        (AgentSpec, "on_open", staticmethod(lambda: None), "called"),
        (AgentSpec, "on_open", lambda self, socket=None: None, "named"),
        (AgentSpec, "on_open", property(unreadable), "named"),
        (AgentSpec, "guard_prompt", lambda self, _text: None, "called"),
        (AgentSpec, "guard_prompt", lambda self: "Guard it.", "named"),
        (AgentSpec, "guard_prompt", sanitiser, "named"),
        (AgentSpec, "guard_answer", lambda self, question, answer: None, "named"),
        (Extension, "guard", classmethod(lambda cls, call: None), "called"),
        (Extension, "guard", lambda self, path: None, "named"),
        (Extension, "guard", tool(name="guard")(lambda self, call: None), "ignored"),
        (Extension, "on_event", lambda self, payload: None, "named"),
        (Extension, "left_out", ("a", "b"), "ignored"),
    ],
)
def test_only_a_method_that_fits_is_called_and_any_other_is_named(base, name, member, outcome):
    instance = type("Theirs", (base,), {name: member})()
    assert bool(callback(instance, name)) == (outcome == "called")
    assert bool(list(misfits(instance))) == (outcome == "named")


@pytest.mark.parametrize(("value", "is_named"), [(lambda text: "No.", True), ("Words.", False)])
def test_a_callable_on_the_instance_is_named_and_data_is_not(value, is_named):
    agent = Plain()
    agent.guard_prompt = value
    assert callback(agent, "guard_prompt") is None
    assert bool(list(misfits(agent))) == is_named


@in_loop
async def test_false_lets_text_pass_and_true_refuses_it():
    class Terse(Plain):
        def guard_prompt(self, text):
            return "salary" in text

    assert await why_prompt_is_refused(Terse(), "Hello.") is None
    assert (await why_prompt_is_refused(Terse(), "My salary?")).endswith(": No reason was given.")
