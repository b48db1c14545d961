"""agentkit check"""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Annotated

import typer

from agentkit.checks.inspection import AgentReport, ToolReport, inspect_project
from agentkit.checks.proof import prove_limits
from agentkit.cli.options import Listing, OptionalAgent, SessionOptions, with_options
from agentkit.project.config.layers import Layer, make_layer
from agentkit.project.files.workspace import Workspace
from agentkit.spec.agent import Finding
from agentkit.terminal.screen import Screen

_MARKS = {"ok": ("✓", "success"), "warning": ("!", "warning"), "error": ("✗", "error")}
_ACTIONS = {"allow": "runs", "ask": "asks", "deny": "refused"}


@with_options
def check(
    agent: OptionalAgent = None,
    prove: Annotated[bool, typer.Option("--prove", help="Try each route past the limits.")] = False,
    output: Listing = "text",
    *,
    options: SessionOptions,
) -> None:
    """Find what would break, and show what each agent may do. No model is called."""
    workspace = Workspace.find(options.project)
    given = [make_layer("flags", "The command line", options.settings())]
    is_sound = (_prove if prove else show_inspection)(workspace, agent, given, output)
    raise typer.Exit(0 if is_sound else 1)


def show_inspection(
    workspace: Workspace, agent: str | None, given: list[Layer], output: str
) -> bool:
    with redirect_stdout(sys.stderr):
        report = inspect_project(workspace, agent, given)
    if output == "json":
        print(json.dumps({"ok": report.is_sound, **asdict(report)}))
        return report.is_sound
    screen = Screen(sys.stdout)
    _show_findings(report.findings, screen, "")
    for one in report.agents:
        _show_agent(one, screen)
    return report.is_sound


def _show_agent(agent: AgentReport, screen: Screen) -> None:
    screen.say()
    screen.say(f"{agent.name} ({agent.source})", "accent")
    lines = {
        "mode": [f"{agent.mode}, on {agent.model}"] if agent.mode else [],
        "reads": agent.reads,
        "writes": agent.writes or (["no folder"] if agent.mode else []),
        "denied": agent.denied,
        "has": agent.extensions,
        **{
            word: [_named(t) for t in agent.tools if t.verdict == v] for v, word in _ACTIONS.items()
        },
    }
    for heading, items in lines.items():
        if items:
            screen.say(f"  {heading:8} {', '.join(items)}")
    _show_findings(agent.findings, screen, "  ")


def _named(tool: ToolReport) -> str:
    return f"{tool.name} (for {tool.only_for})" if tool.only_for else tool.name


def _show_findings(findings: list[Finding], screen: Screen, indent: str) -> None:
    for finding in findings:
        mark, role = _MARKS[finding.level]
        message = finding.message.replace("\n", f"\n{indent}  ")
        screen.say(f"{indent}{mark} {message}", None if finding.level == "ok" else role)


def _prove(workspace: Workspace, agent: str | None, given: list[Layer], output: str) -> bool:
    with redirect_stdout(sys.stderr):
        trials = prove_limits(workspace, agent, given)
    is_sound = all(trial.result == "held" for trial in trials)
    if output == "json":
        print(json.dumps({"ok": is_sound, "routes": [asdict(trial) for trial in trials]}))
        return is_sound
    screen, scope = Screen(sys.stdout), None
    screen.say("A scripted model tries each route on stand-ins, in a scratch project.", "muted")
    for trial in trials:
        if trial.settings != scope:
            screen.say(f"\n{(scope := trial.settings)}", "accent")
        screen.say(f"  {trial.result}  {trial.route}", None if trial.result == "held" else "error")
    return is_sound
