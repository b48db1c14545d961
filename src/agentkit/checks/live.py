"""One small request to the real model, to see whether it answers and can call a tool."""

import asyncio
import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path

from agentkit.engine.contract import Decision, Ended, Launch, Remark, Retrying, ToolDefinition
from agentkit.engine.starting import start_engine
from agentkit.errors import AgentkitError
from agentkit.gates.policy import Call
from agentkit.project.setup import Setup
from agentkit.spec.agent import Finding
from agentkit.spec.tools import Output
from agentkit.supervision.model_warnings import template_warnings
from agentkit.supervision.outcome import provider_failure

_SECONDS = 180
_SCHEMA = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
_TOOL = ToolDefinition("mcp__check__echo", "Echo a word.", _SCHEMA, read_only=True)
_MESSAGE = [{"type": "text", "text": 'Call the echo tool with the word "ready".'}]
_SHOWN_LENGTH = 200


class _OneRequest:
    """A host that runs nothing, and stops the engine before a second request."""

    def __init__(self) -> None:
        self.was_called = False

    async def decide(self, call: Call) -> Decision:
        self.was_called |= call.tool == _TOOL.name and "word" in call.arguments
        return Decision("deny", "This was only a check.")

    async def execute(self, call_id: str) -> Output:
        return Output("This was only a check.", is_error=True)

    def succeeded(self, call: Call) -> None:
        pass

    def advise(self, calls: Sequence[Call]) -> str:
        return ""

    async def must_pause(self, subagent: str | None) -> bool:
        return True

    def briefing(self, subagent: str) -> str:
        return ""

    async def why_withheld(self, subagent: str, task: str, answer: str) -> str:
        return ""

    async def objection(self, subagent: str, task: str, answer: str) -> str:
        return ""

    def model_is_silent(self, seconds: float) -> None:
        pass


def try_model(setup: Setup) -> list[Finding]:
    """Send the request by the route that a run would take. Nothing of the project is in it."""
    findings: list[Finding] = []
    try:
        asyncio.run(asyncio.wait_for(_send(setup, findings), _SECONDS))
    except TimeoutError:
        findings.append(Finding("error", f"The model did not answer within {_SECONDS} s."))
    except AgentkitError as error:
        findings.append(Finding("error", str(error)))
    return [Finding(found.level, setup.vault.scrub(found.message)) for found in findings]


async def _send(setup: Setup, findings: list[Finding]) -> None:
    host = _OneRequest()
    with tempfile.TemporaryDirectory() as folder:
        engine = await start_engine(_launch(setup, Path(folder)), lambda: host)
        try:
            await engine.send(_MESSAGE)
            async for report in engine.reports():
                match report:
                    case Remark():
                        findings.append(Finding("warning", report.text))
                    case Retrying(attempt=2):
                        findings.append(_failure(report.status, report.words, setup))
                        return
                    case Ended():
                        findings += _verdict(report, host, setup)
        finally:
            await engine.close()


def _launch(setup: Setup, folder: Path) -> Launch:
    return Launch(
        setup=setup,
        scrub=setup.scrubber(),
        folder=folder,
        conversation=str(uuid.uuid4()),
        prompt="Use the tool that you are asked to use.",
        engine_tools=(),
        definitions=[_TOOL],
        subagents=(),
        schema=None,
        budget=None,
        replay=None,
    )


def _verdict(ended: Ended, host: _OneRequest, setup: Setup) -> list[Finding]:
    model = setup.settings.model
    if host.was_called:
        return [Finding("ok", f"The endpoint answers, and {model} can call a tool.")]
    if ended.reason == "provider":
        return [_failure(ended.http_status, ended.text, setup)]
    said = " ".join(setup.vault.scrub(ended.text).split())[:_SHOWN_LENGTH]
    lines = [f"The endpoint answers, but {model} did not call a tool. It said: {said}"]
    lines += template_warnings(setup, ended.text)
    return [Finding("error", "\n".join(lines))]


def _failure(http_status: int | None, words: str, setup: Setup) -> Finding:
    return Finding("error", str(provider_failure(http_status, words, setup).error))
