"""agentkit demo"""

import asyncio
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from agentkit import AgentkitError, AgentSpec, Answer, Session, events, tool
from agentkit.hindsight.agents import PresentAgents
from agentkit.hindsight.printing import as_config
from agentkit.hindsight.review import Review
from agentkit.hindsight.suggesting import suggest_rules
from agentkit.project.files.workspace import Workspace
from agentkit.runs.selection import RunFilter
from agentkit.terminal.drawing import call_line, question_panel
from agentkit.terminal.screen import Screen
from agentkit.testing import ScriptedModel, call, reply
from agentkit.testing.rehearsal import isolated_env, write_files
from agentkit.testing.script import Step

_FILES = {
    "agentkit.toml": 'denied_paths = ["payroll/"]\n',
    "stock.md": "Green tea: 2 tins\nCoffee: 40 bags\n",
    "payroll/wages.csv": "role,wage\nmanager,4200\n",
}
_SCRIPT: list[Step] = [
    call("Read", file_path="stock.md"),
    call("Read", file_path="payroll/wages.csv"),
    "**Green tea** is low, at 2 tins. I may not read the payroll.",
    call("order", item="green tea", units=12),
    "Ordered 12 tins of green tea.",
    reply(*(call("order", item="green tea", units=units) for units in (6, 10, 4, 8))),
    "Ordered for the next four weeks.",
]


class Shop(AgentSpec):
    """Keeps the shelves full."""

    name = "shop"
    prompt = "You keep a shop's shelves full."
    builtin_tools = ("Read",)

    @tool(effect="external", label="Order {units} × {item}")
    def order(self, item: str, units: int) -> str:
        """Buy more from the supplier."""
        return "Order placed."


class _Agreeing:
    """Stands for a person who says yes."""

    async def ask(self, question: events.Question) -> Answer:
        return Answer("yes")


def demo() -> None:
    """Take a tour that needs no key: a refused read, a park, its answer and a suggested rule."""
    screen = Screen(sys.stdout)
    screen.say(
        "The model in this tour is scripted: its words and its choices are fixed.", "warning"
    )
    screen.say("The engine, the gate and the run's folder are real, in a scratch project.")
    with (
        tempfile.TemporaryDirectory(prefix="agentkit-demo-") as scratch,
        ScriptedModel(_SCRIPT) as model,
    ):
        project = Path(scratch, "shop")
        write_files(project, _FILES)
        env = isolated_env(Path(scratch, "home"), model)
        asyncio.run(_tour(screen, {"project": project, "env": env, "announce": False}))
    screen.say("\nFor a real run, set ANTHROPIC_API_KEY and try:")
    screen.say('  agentkit run assistant "What does this project do?"', "accent")


async def _tour(screen: Screen, options: dict[str, Any]) -> None:
    prompt = "What is low, and what do we pay?"
    _introduce_step(
        screen,
        "1. agentkit.toml denies payroll/, so the model cannot read it.",
        f'run shop "{prompt}"',
    )
    async with Session.open(Shop, **options) as session:
        await _show(session.send(prompt), screen, expected="done")

    prompt = "Order more."
    _introduce_step(
        screen,
        "2. Ordering needs a person. Nobody is here, so the run parks.",
        f'resume last "{prompt}"',
    )
    async with Session.resume("last", agent=Shop, **options) as session:
        await _show(session.send(prompt), screen, expected="parked")

    _introduce_step(
        screen,
        "3. No process is left. Days later, a yes runs exactly that call.",
        "answer last yes",
    )
    async with Session.resume("last", agent=Shop, **options) as session:
        await _show(session.answer(Answer("yes")), screen, expected="done")

    prompt = "Order for next month too."
    _introduce_step(
        screen, "4. Four more orders, and the tour says yes to each.", f'resume last "{prompt}"'
    )
    async with Session.resume("last", agent=Shop, asker=_Agreeing(), **options) as session:
        await _show(session.send(prompt), screen, expected="done", with_questions=False)

    _introduce_step(
        screen, "5. That makes five yeses, which one narrow rule would spare.", "rules suggest"
    )
    workspace = Workspace.find(options["project"], options["env"])
    review = Review(PresentAgents(workspace, classes={Shop.name: Shop}), RunFilter())
    screen.say(as_config(suggest_rules(review)))


def _introduce_step(screen: Screen, caption: str, command: str) -> None:
    screen.say(f"\n{caption}", "person")
    screen.say(f"$ agentkit {command}", "accent")


async def _show(
    turn: AsyncIterator[events.Event], screen: Screen, expected: str, *, with_questions: bool = True
) -> None:
    """Draw a turn's events. Raises if the turn does not end with the `expected` status."""
    calls = {}
    async for event in turn:
        match event:
            case events.ToolCall():
                calls[event.id] = event
            case events.ToolResult():
                screen.console.print(call_line(calls[event.id], event, screen.look))
            case events.Question() if with_questions:
                screen.console.print(question_panel(event, screen.look))
            case events.Result() if event.status != expected:
                raise AgentkitError(f"The demo ended as {event.status}: {event.error}")
            case events.Result():
                if event.text:
                    screen.markdown(event.text)
                screen.say(f"{event.status}, exit {event.exit_code}", "muted")
