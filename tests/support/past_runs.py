"""Past runs written straight to disk, for tests that need more than the engine has time to make."""

import tomllib
import uuid

from agentkit.hindsight.agents import PresentAgents
from agentkit.hindsight.changes import find_changes
from agentkit.hindsight.config import read_proposal
from agentkit.hindsight.printing import as_config
from agentkit.hindsight.review import Review
from agentkit.hindsight.suggesting import suggest_rules
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.scrub import Scrubber
from agentkit.runs.journal import Journal
from agentkit.runs.record import Record
from agentkit.runs.selection import RunFilter
from tests.support.trader import Trader


def made(tool, answer="yes", *, line=None, changes=None, **arguments):
    """A call, with a person's answer or None. `line` overrides fields of its transcript entry."""
    return {"tool": tool, "answer": answer, "line": line or {}, "changes": changes, "of": arguments}


def write_run(project, calls, *, agent="trader", **options):
    runs = project / ".agentkit/runs"
    runs.mkdir(parents=True, exist_ok=True)
    folder = runs / f"20260101-{len(list(runs.iterdir())):06}"
    folder.mkdir()
    Record(agent, "", status="done", options={"mode": "guided", **options}).save(
        folder, durably=False
    )
    journal = Journal(folder, Scrubber({}))
    journal.write("prompt", text="Go.")
    for call in calls:
        _write_call(journal, agent, call)
    return folder


def _write_call(journal, agent, call):
    tool = call["tool"]
    question = f"q-{uuid.uuid4().hex}" if call["answer"] else None
    if question:
        journal.write("question", id=question, kind="approval", title="Allow?", detail="")
        answer = {"text": call["answer"], "meaning": call["answer"], "arguments": call["changes"]}
        journal.write("answer", id=question, **answer)
    line = {
        "id": uuid.uuid4().hex,
        "tool": tool,
        "full_name": tool if tool[0].isupper() else f"mcp__{agent}__{tool}",
        "arguments": call["of"] | (call["changes"] or {}),
        "label": tool,
        "verdict": "deny" if call["answer"] == "no" else "allow",
        "question": question,
    } | call["line"]
    journal.write("call", **line)
    journal.write("result", id=line["id"], status="ok", text="Done.")


def review_of(project, proposal=(), since=None):
    agents = PresentAgents(Workspace.find(project), proposal, {"trader": Trader})
    return Review(agents, RunFilter(since=since))


def suggested(project, **options):
    """The entries of the trader's `allow`, as they are read back from what is printed."""
    review = review_of(project, **options)
    table = tomllib.loads(as_config(suggest_rules(review)))
    assert not review.problems
    return table["agents"]["trader"]["rules"]["allow"] if table else []


def tried(project, text=""):
    """The calls whose verdicts change under the text of a file."""
    file = project.parent / "proposal.toml"
    file.write_text(text)
    review = review_of(project, read_proposal(file))
    changes = find_changes(review)
    assert not review.problems
    return changes.changed
