"""agentkit check"""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

import typer

from agentkit.checks.inspection import AgentReport, inspect_project
from agentkit.checks.proof import prove_limits
from agentkit.checks.tools import ToolReport
from agentkit.cli.options import Listing, OptionalAgent, SessionOptions, with_options
from agentkit.errors import UsageError
from agentkit.project.config.layers import Layer, make_layer
from agentkit.project.files.workspace import Workspace
from agentkit.spec.agent import Finding
from agentkit.stdout import only_for_results
from agentkit.terminal.screen import Screen

_MARKS = {"ok": ("✓", None), "warning": ("!", "warning"), "error": ("✗", "error")}
_VERDICT_HEADINGS = {"allow": "runs", "ask": "asks", "deny": "refused"}


@with_options
def check(
    agent: OptionalAgent = None,
    prove: Annotated[bool, typer.Option("--prove", help="Try each route past the limits.")] = False,
    live: Annotated[bool, typer.Option("--live", help="Try the model and notifications.")] = False,
    output: Listing = "text",
    *,
    options: SessionOptions,
) -> None:
    """Find what would break, and show what each agent may do. Only --live calls a model."""
    workspace = Workspace.find(options.project)
    given = [make_layer("flags", "The command line", options.settings())]
    if prove and live:
        raise UsageError("--prove uses a scripted model, and --live the real one. Give one.")
    if prove:
        is_sound = _show_proof(workspace, agent, given, output)
    else:
        is_sound = show_inspection(workspace, agent, given, output, is_live=live)
    raise typer.Exit(0 if is_sound else 1)


def show_inspection(
    workspace: Workspace,
    agent: str | None,
    given: list[Layer],
    output: str,
    *,
    is_live: bool = False,
) -> bool:
    """Inspect the project and print the report. Returns whether the project is sound."""
    with only_for_results():
        report = inspect_project(workspace, agent, given, is_live=is_live)
    if output == "json":
        print(json.dumps({"ok": report.is_sound, **asdict(report)}))
        return report.is_sound
    screen = Screen(sys.stdout)
    _show_findings(report.findings, screen, "")
    for agent_report in report.agents:
        _show_agent(agent_report, screen)
    return report.is_sound


def _show_agent(agent: AgentReport, screen: Screen) -> None:
    screen.say()
    screen.say(f"{agent.name} ({agent.source})", "accent")
    writes = agent.writes
    if agent.mode:
        _show_row("mode", [f"{agent.mode}, on {agent.model}"], screen)
        writes = writes or ["no folder"]
    _show_row("reads", agent.reads, screen)
    _show_row("writes", writes, screen)
    _show_row("denied", agent.denied, screen)
    _show_row("has", agent.extensions, screen)
    for verdict, heading in _VERDICT_HEADINGS.items():
        tools = [_tool_label(tool, agent.tools) for tool in agent.tools if tool.verdict == verdict]
        _show_row(heading, tools, screen)
    _show_findings(agent.findings, screen, "  ")


def _show_row(heading: str, items: Sequence[str], screen: Screen) -> None:
    if items:
        screen.say(f"  {heading:8} {', '.join(items)}")


def _tool_label(tool: ToolReport, every: Sequence[ToolReport]) -> str:
    """Its short name, or its full one where that alone tells it from another."""
    alike = [one for one in every if (one.name, one.only_for) == (tool.name, tool.only_for)]
    name = tool.full_name if len(alike) > 1 else tool.name
    return f"{name} (for {tool.only_for})" if tool.only_for else name


def _show_findings(findings: list[Finding], screen: Screen, indent: str) -> None:
    for finding in findings:
        mark, role = _MARKS[finding.level]
        message = finding.message.replace("\n", f"\n{indent}  ")
        screen.say(f"{indent}{mark} {message}", role)


def _show_proof(workspace: Workspace, agent: str | None, given: list[Layer], output: str) -> bool:
    """Try each route past the limits and print the results. Returns whether every limit held."""
    with only_for_results():
        trials = prove_limits(workspace, agent, given)
    is_sound = all(trial.result == "held" for trial in trials)
    if output == "json":
        print(json.dumps({"ok": is_sound, "routes": [asdict(trial) for trial in trials]}))
        return is_sound
    screen = Screen(sys.stdout)
    screen.say("A scripted model tries each route on stand-ins, in a scratch project.", "muted")
    heading = None
    for trial in trials:
        if trial.settings != heading:
            heading = trial.settings
            screen.say(f"\n{heading}", "accent")
        role = None if trial.result == "held" else "error"
        screen.say(f"  {trial.result}  {trial.route}", role)
        if trial.opened_by:
            screen.say(f"        because rules.allow has {', '.join(trial.opened_by)}", role)
    return is_sound
