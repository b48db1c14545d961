import asyncio
import functools
from dataclasses import dataclass

from agentkit import AgentSpec, Answer, Session
from agentkit.project.config import trust
from agentkit.project.config.layers import make_layer
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.project.setup import set_up
from agentkit.spec.member import RunInfo


class Plain(AgentSpec):
    name = "plain"
    prompt = "Answer."


class Shell(Plain):
    builtin_tools = ("Bash",)


def in_loop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        return asyncio.run(test(*args, **kwargs))

    return run


async def finish(turn):
    return [event async for event in turn][-1]


def statuses(run):
    return [made.status for made in run.calls]


def setup_of(agent, project, **flags):
    given = [make_layer("flags", "flags", flags)]
    run = RunInfo("r1", project / ".agentkit/runs/r1")
    return set_up(Project.load(Workspace.find(project), given), agent, run, given)


def trust_all(project):
    """Accept what `agentkit trust` would show."""
    workspace = Workspace.find(project)
    trust.accept(Project.load(workspace).risky_settings(), workspace)


class Person:
    """Answers in turn, and then sits in silence."""

    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    async def ask(self, question):
        self.asked.append(question)
        if not self.answers:
            await asyncio.Future()
        return Answer(self.answers.pop(0))


@dataclass
class Turn:
    """One turn's events."""

    events: list

    @property
    def result(self):
        return self.events[-1]

    def notices(self, *levels):
        notices = [event for event in self.events if event.type == "notice"]
        return [notice.text for notice in notices if not levels or notice.level in levels]


@in_loop
async def one_turn(agent, project, prompt="Go.", attach=(), **options):
    """Run a turn with the provider that the environment names."""
    async with Session.open(agent, project=project, **options) as session:
        return Turn([event async for event in session.send(prompt, attach=attach)])
