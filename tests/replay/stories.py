"""Runs that are worth replaying, each recorded by real sessions of the shop."""

from agentkit import Answer, Session
from agentkit.testing import call, delegate, failure, reply
from tests.support.sessions import finish
from tests.support.shop import TOKEN


class Answers:
    """Answers in turn, and then leaves."""

    def __init__(self, *answers):
        self.left = list(answers)

    async def ask(self, question):
        if not self.left:
            raise EOFError
        answer = self.left.pop(0)
        return answer if isinstance(answer, Answer) else Answer(answer)


async def a_busy_week(project, model):
    """Files, subagents, parks, a changed argument, a lasting yes, and a fork."""
    (project / "out").mkdir()
    (project / "out/app.ini").write_text(f"token={TOKEN}\nport=1\n")
    (project / "agentkit.toml").write_text('writable_dirs = ["out"]\n')
    model.add(
        reply("Looking.", call("leak"), call("Read", file_path="out/app.ini"), call("stock")),
        call("Edit", file_path="out/app.ini", old_string="port=1", new_string="port=2"),
        call("Read", file_path="agentkit.toml"),
        call("stock", item=7),
        reply(call("order", item="mate"), call("order", item="chai")),
        call("order", item="chai"),
        delegate("scout", "Compare.", [call("Write", file_path="out/a", content="1"), "One."]),
        delegate("scout", "Tidy.", [call("scrap"), "It waits."]),
        "Kept.",
        call("order", item="oolong"),
        "Ordered.",
    )
    async with Session.open("shop", project=project) as session:
        assert (await finish(session.send(f"Restock {project}."))).status == "parked"
        changed = Answer("always", arguments={"item": "sencha"})
        assert (await finish(session.answer(changed))).status == "parked"
        assert (await finish(session.answer(Answer("no: keep it")))).status == "done"
    asker = Answers(Answer("yes", arguments={"item": "assam"}))
    async with Session.resume("last", fork=True, project=project, asker=asker) as session:
        assert (await finish(session.send("Once more."))).status == "done"


async def a_change_of_plan(project, model):
    """Plan mode, questions, steering, a summary, a failed turn, and changes of mode."""

    class Meddler(Answers):
        async def ask(self, question):
            if question.tool == "ask_human":
                await session.steer("Green only.")
                await session.set_mode("interactive")
            return await super().ask(question)

    model.add(
        call("note"),
        call("present_plan", plan="Note it."),
        call("note"),
        call("ask_human", question="Which?", options=["Green", "Black"]),
        call("stock"),
        "Noted.",
        "<summary>Green tea was noted.</summary>",
        call("note"),
        failure(400, times=1),
    )
    asker = Meddler("yes", "1", "yes")
    async with Session.open("shop", project=project, mode="plan", asker=asker) as session:
        assert (await finish(session.send("Plan it."))).status == "done"
        assert (await finish(session.compact())).status == "done"
        await session.set_mode("guided")
        assert (await finish(session.send("Again."))).status == "provider_error"


COUNTED = """\
after_untrusted = "ask"
[rules]
allow = [{ tool = "order", arguments = { item = "tea" }, times = 2 }, "scrap"]
"""


async def a_strangers_letter(project, model):
    """A counted rule, a yes to calls like this, a stranger's text, and a structured result."""
    (project / "agentkit.toml").write_text(COUNTED)
    done = call("StructuredOutput", count=1)
    model.add(*[call("order", item="tea")] * 4, call("order", item="mate"), call("scrap"), done)
    model.add(call("scrap"), done)
    schema = {"type": "object", "properties": {"count": {"type": "integer"}}}
    asker = Answers("similar", "no", "no")
    async with Session.open("shop", project=project, asker=asker, schema=schema) as session:
        assert (await finish(session.send("Order tea."))).data == {"count": 1}
        await finish(session.send("Scrap it all.", untrusted="a letter"))
