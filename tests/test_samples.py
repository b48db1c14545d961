"""What a release stored must open whole. A sample is never edited: a new format adds one."""

import json
import shutil
from datetime import UTC, datetime

import pytest

from agentkit import Answer, Session, inbox
from agentkit.notify.notifier import Notifier
from agentkit.project.config import trust
from agentkit.project.files.workspace import Workspace
from agentkit.runs import find_run
from agentkit.runs.spending import SpendingLog
from tests.support.command import REPO
from tests.support.receiver import Pager
from tests.support.sessions import finish, in_loop
from tests.support.shop import TOKEN, Shop, ledger


def each_sample(part):
    """A later version's folder has only the parts whose format it changed."""
    samples = sorted(path.parent for path in REPO.glob(f"tests/samples/*/{part}"))
    assert samples
    return pytest.mark.parametrize("sample", samples, ids=lambda path: path.name)


@each_sample("batches")
def test_a_batch(sample, agentkit, project, model):
    shutil.copytree(sample / "batches", project / ".agentkit/batches")
    batch = ("run", "assistant", "Which colour?", "--each", "--continue")
    printed = agentkit(*batch, input="sencha\nassam\n").stdout
    assert [json.loads(line)["text"] for line in printed.splitlines()] == ["Green.", "Black."]


@each_sample("project")
@in_loop
async def test_a_parked_run_and_all_around_it(sample, project, home, model):
    shutil.copytree(sample / "project", project, dirs_exist_ok=True)
    shutil.move(project / "runs", project / ".agentkit/runs")
    shutil.copytree(sample / "user", home / "agentkit")
    record = trust._record_path(Workspace.find(project))  # Its name comes from the project's path.
    record.parent.mkdir()
    shutil.copy(sample / "trust.json", record)

    run = find_run("last", project)
    assert (run.agent, run.status, run.question.detail) == ("shop", "parked", "item: tea")
    assert run.conversation()[0].text == "I prefer green tea. Order some."

    model.add("Ordered.")
    async with Session.resume("last", agent=Shop, project=project) as session:
        assert (session.agent.config.store, session.agent.settings.max_turns) == ("Leaf", 20)
        result = await finish(session.answer(Answer("yes")))
        assert (result.status, ledger(project)) == ("done", ["order tea"])
        assert result.usage.cost_usd > run.usage.cost_usd > 0
        assert "Order some." in model.sent

        assert "diff --git a/out/app.ini" in run.diff()
        assert await session.undo() == ["out/app.ini"]
        assert (project / "out/app.ini").read_text() == f"token={TOKEN}\nport=1\n"
        for tool, arguments, expected in (
            ("recall", {}, "I prefer green tea."),
            ("list_sources", {}, "sources/note.txt (16 bytes"),
            ("knowledge_search", {"query": "steamed"}, "concept/tea"),
            ("knowledge_check", {}, "Nothing is wrong."),
        ):
            assert expected in (await session.call_tool(tool, **arguments)).text


@each_sample("runs")
def test_an_open_question_and_an_answered_one(sample, agentkit, project, model):
    shutil.copytree(sample / "runs", project / ".agentkit/runs")
    (waiting,) = inbox.waiting(project)
    assert waiting.question.arguments == {"item": "tea", "takes": 0}
    assert waiting.question.asked < find_run("last", project).question.expires

    answered = find_run("last", project)
    assert answered.answer == Answer(picked=(1,), words="Green.", arguments={"item": "sencha"})
    assert answered.answer.by == "http"

    model.add("Ordered.", "Ordered.")
    agentkit("resume", answered.id)
    agentkit("answer", waiting.id, "yes")
    assert ledger(project) == ["order sencha", "order tea"]


@each_sample("undo")
def test_the_changes_of_several_turns(sample, agentkit, project, model):
    (project / "agentkit.toml").write_text("writable_dirs = ['.']")
    model.add("Done.")
    agentkit("run", "shop", "Go.")
    shutil.copytree(sample / "undo", find_run("last", project).folder / "undo")
    (project / "app.ini").write_text(f"token={TOKEN}\nport=2\n")
    (project / "out").mkdir()
    (project / "out/link").symlink_to("../app.ini")

    assert "b/undone" in agentkit("runs", "diff", "--turn", "3").stdout
    assert agentkit("runs", "undo").stdout == "Restored out/link\n"
    assert agentkit("runs", "undo").stderr == "Left out, as ignored: a.log\n"
    assert (project / "app.ini").read_text() == f"token={TOKEN}\nport=1\n"
    assert not (project / "out").exists()


@each_sample("spending")
def test_spending(sample, project):
    shutil.copytree(sample / "spending", project / ".agentkit/spending")
    log = SpendingLog(Workspace.find(project))
    assert log.spent(datetime(2026, 12, 27, tzinfo=UTC)) == {"shop": 0.25, "review": 1.5}


@each_sample("outbox")
def test_a_notification_that_waits(sample, project, monkeypatch):
    shutil.copytree(sample / "outbox", project / ".agentkit/outbox")
    pager = Pager(project)
    monkeypatch.setenv("AGENTKIT_NOTIFY__COMMAND", "./page me")
    Notifier.of_project(Workspace.find(project)).retry()
    (page,) = pager.all()
    assert (page["id"], page["error"]) == ("n-732c77e073e3cd95", "It broke.")
