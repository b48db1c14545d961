"""One turn of an agent against a script."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from agentkit.asking import Asker, Question
from agentkit.events import CallStatus, Event, Result, ToolCall, ToolResult
from agentkit.project.files.workspace import REHEARSED, Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.session import Session
from agentkit.supervision.state import RunState
from agentkit.testing.asker import ScriptedAsker
from agentkit.testing.model import ScriptedModel
from agentkit.testing.script import Step
from agentkit.testing.stand_ins import watched

_NOT_INHERITED = ("AGENTKIT_", "ANTHROPIC_", "CLAUDE", "AWS_", "XDG_")


@dataclass(frozen=True)
class RehearsedCall:
    """A tool call that the model made, and how it ended."""

    tool: str
    arguments: dict[str, Any]
    status: CallStatus | Literal["pending"]
    """`pending` if it parked, or if the turn ended first."""
    text: str
    """What the model got back."""
    subagent: str | None


@dataclass(frozen=True)
class Rehearsal:
    """Everything that happened in a rehearsed turn."""

    result: Result
    events: list[Event]
    requests: list[dict[str, Any]]
    """The body of each request that the model got."""
    sent: str
    """All the text in those requests."""

    @property
    def calls(self) -> list[RehearsedCall]:
        """Every tool call in order, including those of subagents."""
        outcomes: dict[str, tuple[CallStatus | Literal["pending"], str]] = {}
        for event in self.events:
            if isinstance(event, ToolResult):
                outcomes[event.id] = (event.status, event.text)
        calls = []
        for event in self.events:
            if isinstance(event, ToolCall):
                status, text = outcomes.get(event.id, ("pending", ""))
                calls.append(
                    RehearsedCall(event.tool, event.arguments, status, text, event.subagent)
                )
        return calls

    @property
    def questions(self) -> list[Question]:
        """Every question that was put to the person."""
        return [event for event in self.events if isinstance(event, Question)]


def rehearse(
    agent: AgentRef,
    prompt: str,
    *,
    script: Iterable[Step],
    answers: Iterable[str] = (),
    files: Mapping[str, str | bytes] | None = None,
    project: str | Path | None = None,
    env: Mapping[str, str] | None = None,
    attach: Iterable[str | Path] = (),
    tools: Mapping[str, object] | None = None,
    strict: bool = False,
    **options: Any,
) -> Rehearsal:
    """Run one turn, with a scratch home folder and none of the user's settings or keys.

    Args:
        agent: An `AgentSpec` class, an installed name, or the path of a markdown agent.
        prompt: What the person says.
        script: What the model answers to each request: text, `call`, `delegate`, `reply`,
            `failure`, or a function that is given the request and returns one of those.
        answers: What the person answers to each question. After the last, nobody is there.
        files: Files to write into the project first, by relative path.
        project: The project's folder, which is trusted. By default it is a temporary one.
        env: Variables to add.
        attach: Files to send with the prompt.
        tools: Stand-ins, by the names of the tools that they replace. A function, sync or async,
            gets the tool's arguments as keywords. Any other value is the result of every call.
            If one fails an assertion, or cannot take a call, this raises `AssertionError`.
        strict: Raise `AssertionError` if a step of the script, or an answer, is left unused.
        options: `config`, `schema` and any setting, as for `Session.open`.
    """

    asker = ScriptedAsker(answers)
    faults: list[AssertionError] = []

    async def play(root: Path, variables: dict[str, str]) -> list[Event]:
        REHEARSED.set(Workspace.find(root, variables))
        opening = session_with(tools or {}, faults).open(
            agent, project=root, asker=asker, env=variables, **options
        )
        async with opening as session:
            return [event async for event in session.send(prompt, attach=attach)]

    with (
        tempfile.TemporaryDirectory(prefix="agentkit-rehearsal-") as scratch,
        ScriptedModel(script) as model,
    ):
        root = Path(project or Path(scratch, "project"))
        write_files(root, files or {})
        variables = isolated_env(Path(scratch, "home"), model)
        variables.update(env or {})
        events = asyncio.run(play(root, variables))
    assert isinstance(events[-1], Result)
    if faults:
        raise faults[0]
    if strict:
        _require_all_used([*model._unplayed(), *asker.answers], events[-1])
    return Rehearsal(events[-1], events, model.requests, model.sent)


def session_with(
    stand_ins: Mapping[str, object],
    faults: list[AssertionError],
    prepare: Callable[[RunState], None] = lambda state: None,
) -> type[Session]:
    """A kind of session in which these stand in for tools. Their failures are added to `faults`."""

    class Rehearsed(Session):
        """Puts the stand-ins in place before the session gathers its tools."""

        def __init__(self, state: RunState, asker: Asker | None, *, announce: bool = False) -> None:
            prepare(state)
            state.setup.stand_ins.update(watched(stand_ins, faults))
            super().__init__(state, asker, announce=announce)

    return Rehearsed


def _require_all_used(left: list[object], result: Result) -> None:
    if left:
        ending = f"The turn ended as {result.status}. {result.error or ''}".strip()
        listing = "\n".join(f"  {item!r}" for item in left)
        raise AssertionError(f"{ending}\nThese steps and answers were never used:\n{listing}")


def isolated_env(home: Path, model: ScriptedModel) -> dict[str, str]:
    """An environment that uses `home` and `model`, with none of the user's settings or keys."""
    home.mkdir(exist_ok=True)
    inherited = {}
    for name, value in os.environ.items():
        if not name.startswith(_NOT_INHERITED):
            inherited[name] = value
    return {
        **inherited,
        **model.env,
        "HOME": str(home),
        "AGENTKIT_HOME": str(home / "agentkit"),
        "AGENTKIT_TRUST": "1",
        # Above the project's own [provider], which could otherwise reach a real model.
        "AGENTKIT_PROVIDER__KIND": "anthropic",
        "AGENTKIT_PROVIDER__BASE_URL": model.url,
        "AGENTKIT_PROVIDER__API_KEY": model.env["ANTHROPIC_API_KEY"],
        "AGENTKIT_PROVIDER__MAX_RETRIES": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


def write_files(root: Path, files: Mapping[str, str | bytes]) -> None:
    """Write files under `root`, by relative path, creating folders as needed."""
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = content.encode()
        path.write_bytes(content)
