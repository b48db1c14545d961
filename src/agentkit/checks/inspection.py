"""Setting each agent up as a run would, and reporting what that finds."""

import asyncio
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from importlib.metadata import version

from agentkit.errors import AgentkitError, NotConfiguredError, blaming, nearest
from agentkit.gates.modes import by_effect
from agentkit.gates.policy import Permissions, is_named, short_name
from agentkit.project.config.layers import Layer
from agentkit.project.files.workspace import Workspace
from agentkit.project.setup import Project, Setup, set_up
from agentkit.runs.folder import no_run
from agentkit.spec.agent import AgentSpec, Finding
from agentkit.spec.hooks import Command
from agentkit.testing import rehearse
from agentkit.toolbox.assembly import Toolbox, assemble
from agentkit.toolbox.shell.sandbox import why_no_sandbox
from agentkit.toolbox.tool import Tool


@dataclass(frozen=True)
class ToolReport:
    name: str
    effect: str | None
    verdict: str
    only_for: str | None
    """The subagents that have it, if the agent itself does not."""


@dataclass
class AgentReport:
    name: str
    source: str
    mode: str | None = None
    model: str | None = None
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    denied: list[str] = field(default_factory=list)
    extensions: list[str] = field(default_factory=list)
    tools: list[ToolReport] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


@dataclass
class Inspection:
    project: str
    findings: list[Finding] = field(default_factory=list)
    agents: list[AgentReport] = field(default_factory=list)

    @property
    def is_sound(self) -> bool:
        every = [*self.findings, *(f for agent in self.agents for f in agent.findings)]
        return all(finding.level != "error" for finding in every)


class _Probe(AgentSpec):
    name = "probe"
    prompt = "Answer."


def inspect_project(workspace: Workspace, agent: str | None, given: Sequence[Layer]) -> Inspection:
    report = Inspection(str(workspace.root), [_engine()])
    try:
        project = Project.load(workspace, given)
    except AgentkitError as error:
        report.findings.append(Finding("error", str(error)))
        return report
    report.findings += _project_findings(project, agent)
    for name in [agent] if agent else project.catalog.names:
        try:
            entry = project.catalog.find(name)
        except AgentkitError as error:
            report.findings.append(Finding("error", str(error)))
            continue
        one = AgentReport(entry.spec.name, entry.source)
        report.agents.append(one)
        try:
            setup = set_up(project, name, no_run(workspace), given)
            report.findings.append(_credentials(setup))
            _describe(setup, one, is_thorough=agent is not None)
        except AgentkitError as error:
            is_optional = isinstance(error, NotConfiguredError) and agent is None
            one.findings.append(Finding("warning" if is_optional else "error", str(error)))
    report.findings = list(dict.fromkeys(report.findings))
    return report


def _engine() -> Finding:
    result = rehearse(_Probe, "Ready?", script=["Ready."]).result
    sdk = f"claude-agent-sdk {version('claude-agent-sdk')}"
    if result.status == "done":
        return Finding("ok", f"The engine works ({sdk}).")
    return Finding("error", f"The engine does not work. Reinstall {sdk}.\n{result.error}")


def _credentials(setup: Setup) -> Finding:
    try:
        setup.credentials.require()
    except AgentkitError as error:
        return Finding("error", str(error))
    way = setup.vault.scrub(str(setup.credentials.description))
    return Finding("ok", f"The model will be reached with {way}. That was not tried.")


def _project_findings(project: Project, agent: str | None) -> Iterator[Finding]:
    if (misnamed := project.workspace.config_file.with_suffix(".toml.txt")).exists():
        yield Finding("warning", f"{misnamed} is not read. Take the .txt off its name.")
    catalog, workspace = project.catalog, project.workspace
    files = [p for p in (workspace.user_config_file, workspace.config_file) if p.exists()]
    yield Finding("ok", f"Config: {', '.join(map(str, files)) or 'no file, so the defaults'}.")
    commands = list(catalog.plugins.collect("agentkit_commands", Command))
    for name in {command.name for _package, command in commands}:
        if len(packages := [p for p, command in commands if command.name == name]) > 1:
            yield Finding(
                "error", f"The command '{name}' is offered by {' and by '.join(packages)}."
            )
    catalog.plugins.extensions()  # A plugin whose hook fails is a fault too.
    for fault in catalog.faults:
        yield Finding("warning" if agent else "error", str(fault))
    for layer in project.layers:
        if layer.agent and layer.agent not in catalog.names and not agent:
            hint = nearest(layer.agent, catalog.names)
            yield Finding("warning", f"{layer.source}: agents.{layer.agent}: no such agent. {hint}")


def _describe(setup: Setup, report: AgentReport, *, is_thorough: bool) -> None:
    settings, files = setup.settings, setup.files
    report.mode, report.model = settings.mode, settings.model
    report.reads = [str(root) for root in files.readable]
    report.writes = [files.shown(root) for root in files.writable]
    report.extensions = list(setup.extensions.on)
    report.denied = list(settings.denied_paths)
    with blaming(f"The agent '{report.name}'", setup.vault.scrub):
        # Starting servers can take long, so it is done only for an agent that was asked about.
        outside = asyncio.run(_server_tools(setup, report)) if is_thorough and setup.servers else []
        toolbox = assemble(setup, outside)
        report.tools = [_tool_report(tool, toolbox) for tool in toolbox.tools.values()]
        warnings = [
            *setup.warnings,
            *(toolbox.warnings if is_thorough or not setup.servers else ()),
        ]
        report.findings += [Finding("warning", warning) for warning in warnings]
        report.findings += [*_limits(setup, toolbox), *setup.agent.check()]
        report.findings += [found for e in setup.extensions.on.values() for found in e.check()]
    report.findings = [Finding(f.level, setup.vault.scrub(f.message)) for f in report.findings]


async def _server_tools(setup: Setup, report: AgentReport) -> list[Tool]:
    from agentkit.toolbox.mcp.connection import Connection
    from agentkit.toolbox.mcp.tools import server_tools

    async def nobody(question: object) -> None:
        return None

    tools: list[Tool] = []
    for name, server in setup.servers.items():
        connection = Connection(name, server, setup.files, nobody)
        try:
            await connection.connect()
            tools += server_tools(connection, lambda progress: None)
            report.findings.append(Finding("ok", f"The MCP server '{name}' answers."))
        except AgentkitError as error:
            report.findings.append(Finding("warning" if server.optional else "error", str(error)))
        finally:
            await connection.close()
    return tools


def _tool_report(tool: Tool, toolbox: Toolbox) -> ToolReport:
    policy = toolbox.policy
    verdict = "ask" if tool.question else "allow"
    if is_named(tool.name, policy.settings.rules.deny):
        verdict = "deny"
    elif tool.effect:
        verdict = by_effect(
            tool.name, tool.effect, policy, Permissions(policy.settings.mode)
        ).action
    owners = [who for who, tools in policy.granted.items() if tool.name in tools]
    only = None if None in owners else ", ".join(map(str, owners))
    return ToolReport(short_name(tool.name), tool.effect, verdict, only)


def _misspelt_tools(setup: Setup, toolbox: Toolbox) -> Iterator[Finding]:
    """A name may be another agent's tool, so only one that is nearly right is reported."""
    rules, known = setup.settings.rules, [short_name(name) for name in toolbox.tools]
    bound = (name for names in setup.vault.bindings.values() for name in names)
    for name in (*rules.deny, *rules.ask, *rules.allow, *setup.settings.disallowed_tools, *bound):
        is_known = any(is_named(tool, (name,)) for tool in toolbox.tools)
        if not is_known and (close := get_close_matches(name, known, n=1, cutoff=0.75)):
            yield Finding("warning", f"'{name}' names no tool. Did you mean '{close[0]}'?")


def _limits(setup: Setup, toolbox: Toolbox) -> Iterator[Finding]:
    settings = setup.settings
    if not settings.sandbox:
        yield Finding(
            "warning",
            "sandbox = false: Bash can reach any file and any secret, so the promises about "
            "denied paths and secrets no longer hold for an agent that has it.",
        )
    elif "Bash" in toolbox.tools and (
        why := why_no_sandbox(with_network=bool(settings.sandbox_domains))
    ):
        yield Finding("error", f"Bash will be refused, because it has no sandbox: {why}.")
    yield from _misspelt_tools(setup, toolbox)
    for folder in settings.readable_dirs:
        if not setup.workspace.resolve(folder).exists():
            yield Finding("warning", f"readable_dirs: {folder} does not exist.")
    if setup.agent.plan_files and not setup.files.writable:
        yield Finding("warning", "plan_files has no effect, because no folder is writable.")
    for name, server in setup.servers.items():
        if server.command and "/" not in server.command and not shutil.which(server.command):
            yield Finding(
                "warning", f"The MCP server '{name}' needs {server.command}, not on PATH."
            )
