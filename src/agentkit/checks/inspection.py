"""Setting each agent up as a run would, and reporting what that finds."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

from agentkit.checks.live import try_model
from agentkit.checks.notifying import notify_findings
from agentkit.checks.rules import RuleNames, rule_findings
from agentkit.checks.sandboxing import sandbox_findings
from agentkit.checks.servers import try_servers, unconfined_servers, untried_servers
from agentkit.checks.shared_files import unloaded_skills, unread_files
from agentkit.checks.tools import ToolReport, misspelt_tools, tool_report, withheld_tools
from agentkit.errors import AgentkitError, NotConfiguredError, blaming, nearest
from agentkit.project.config.layers import Layer
from agentkit.project.delegates import Delegate
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import markdown_files
from agentkit.project.project import Project
from agentkit.project.setup import Setup, set_up
from agentkit.runs.folder import no_run
from agentkit.spec.agent import AgentSpec, Finding
from agentkit.spec.hooks import Command
from agentkit.testing import rehearse
from agentkit.toolbox.assembly import Toolbox, assemble
from agentkit.tracing.environment import tracing_warnings

_UNTRACED = {"OTEL_SDK_DISABLED": "true"}
# In a run's warning that sums up what this report gives in full.
_LISTED_HERE = "`agentkit check` lists them"


@dataclass
class AgentReport:
    """What one agent may do, and what is wrong with it."""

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
    """The result of `agentkit check`: findings about the project, and a report on each agent."""

    project: str
    findings: list[Finding] = field(default_factory=list)
    agents: list[AgentReport] = field(default_factory=list)

    @property
    def is_sound(self) -> bool:
        """Whether no finding is an error."""
        findings = list(self.findings)
        for agent in self.agents:
            findings += agent.findings
        return all(finding.level != "error" for finding in findings)


class _Probe(AgentSpec):
    """The agent that the engine is tried with."""

    name = "probe"
    prompt = "Answer."


def inspect_project(
    workspace: Workspace, agent: str | None, given: Sequence[Layer], *, is_live: bool = False
) -> Inspection:
    """Check the engine, the project, and either the named agent or every agent.

    With `is_live`, each provider and model that they use is sent one request, and each
    destination a trial notification.
    """
    report = Inspection(str(workspace.root), [_engine_finding()])
    try:
        project = Project.load(workspace, given)
    except AgentkitError as error:
        report.findings.append(Finding("error", str(error)))
        return report
    report.findings += _project_findings(project, agent)
    names = [agent] if agent else project.catalog.names
    checked_models = []
    checked_destinations = []
    without_skills = []
    rule_names = RuleNames(project.catalog)
    for name in names:
        try:
            entry = project.catalog.find(name)
        except AgentkitError as error:
            report.findings.append(Finding("error", str(error)))
            continue
        agent_report = AgentReport(entry.spec.name, entry.source)
        report.agents.append(agent_report)
        try:
            setup = set_up(project, name, no_run(workspace), given)
            if "skills" not in setup.extensions.on:
                without_skills.append(agent_report.name)
            model = (setup.settings.model, setup.credentials)
            if model not in checked_models:
                checked_models.append(model)
                report.findings += _provider_findings(setup, is_live=is_live)
            if setup.notify.destinations not in checked_destinations:
                checked_destinations.append(setup.notify.destinations)
                report.findings += notify_findings(setup, is_live=is_live)
            _fill_scrubbed_report(setup, agent_report, rule_names, is_thorough=agent is not None)
        except AgentkitError as error:
            # An agent that is not configured is an error only if it was asked about.
            is_optional = isinstance(error, NotConfiguredError) and agent is None
            agent_report.findings.append(Finding("warning" if is_optional else "error", str(error)))
    report.findings += _tables_of_no_agent(project, report.agents)
    report.findings += unloaded_skills(workspace, without_skills)
    report.findings += rule_names.findings()
    report.findings = list(dict.fromkeys(report.findings))  # Agents often share credentials.
    return report


def _engine_finding() -> Finding:
    """Try the engine with one turn against a scripted model."""
    result = rehearse(_Probe, "Ready?", script=["Ready."], env=_UNTRACED).result
    sdk = f"claude-agent-sdk {version('claude-agent-sdk')}"
    if result.status == "done":
        return Finding("ok", f"The engine works ({sdk}).")
    return Finding("error", f"The engine does not work. Reinstall {sdk}.\n{result.error}")


def _provider_findings(setup: Setup, *, is_live: bool) -> list[Finding]:
    try:
        setup.credentials.require()
    except AgentkitError as error:
        return [Finding("error", str(error))]
    way = setup.vault.scrub(str(setup.credentials.description))
    reached = f"The model will be reached with {way}."
    if is_live:
        return [Finding("ok", reached), *try_model(setup)]
    return [Finding("ok", f"{reached} That was not tried: --live does so.")]


def _project_findings(project: Project, agent: str | None) -> Iterator[Finding]:
    catalog = project.catalog
    yield from _config_file_findings(project.workspace)
    yield from unread_files(project.workspace)
    yield from _command_clashes(project)
    for warning in tracing_warnings(project.workspace.env):
        yield Finding("warning", warning)
    catalog.plugins.extensions()  # A plugin whose hook fails is a fault too.
    for fault in catalog.faults:
        yield Finding("warning" if agent else "error", str(fault))
    for layer in project.layers:
        for pattern in layer.options.agent_files:
            if not markdown_files(project.workspace, [pattern]):
                yield Finding(
                    "warning", f"{layer.source}: agent_files: '{pattern}' matches no file."
                )


def _tables_of_no_agent(project: Project, checked: Sequence[AgentReport]) -> Iterator[Finding]:
    """Warn of each `[agents.NAME]` whose name is neither known nor that of a file just checked."""
    names = [*project.catalog.names, *(agent.name for agent in checked)]
    for layer in project.layers:
        if layer.agent and layer.agent not in names:
            hint = nearest(layer.agent, names)
            yield Finding("warning", f"{layer.source}: agents.{layer.agent}: no such agent. {hint}")


def _config_file_findings(workspace: Workspace) -> Iterator[Finding]:
    misnamed = workspace.config_file.with_suffix(".toml.txt")
    if misnamed.exists():
        yield Finding("warning", f"{misnamed} is not read. Take the .txt off its name.")
    files = []
    for path in (workspace.user_config_file, workspace.config_file):
        if path.exists():
            files.append(str(path))
    listing = ", ".join(files) or "no file, so the defaults"
    yield Finding("ok", f"Config: {listing}.")


def _command_clashes(project: Project) -> Iterator[Finding]:
    """An error for each command name that plugins offer more than once."""
    packages_by_command: dict[str, list[str]] = {}
    for package, command in project.catalog.plugins.collect("agentkit_commands", Command):
        packages_by_command.setdefault(command.name, []).append(package)
    for name, packages in packages_by_command.items():
        if len(packages) > 1:
            listing = " and by ".join(packages)
            yield Finding("error", f"The command '{name}' is offered by {listing}.")


def _fill_scrubbed_report(
    setup: Setup, report: AgentReport, rule_names: RuleNames, *, is_thorough: bool
) -> None:
    """The findings so far are shown even if a later check raises, so they are scrubbed then too."""
    try:
        _fill_report(setup, report, rule_names, is_thorough=is_thorough)
    finally:
        distinct = dict.fromkeys(report.findings)  # Delegates often share the agent's extensions.
        report.findings = [_scrubbed(finding, setup) for finding in distinct]


def _fill_report(
    setup: Setup, report: AgentReport, rule_names: RuleNames, *, is_thorough: bool
) -> None:
    """Add an agent's settings, tools and findings. Only a thorough check starts MCP servers."""
    settings = setup.settings
    files = setup.files
    report.mode = settings.mode
    report.model = settings.model
    report.reads = [str(root) for root in files.readable]
    report.writes = [files.shown(root) for root in files.writable]
    report.extensions = list(setup.extensions.on)
    report.denied = list(settings.denied_paths)
    with blaming(f"The agent '{report.name}'", setup.vault.scrub):
        # Starting servers can take long, so it is done only for an agent that was asked about.
        server_tools = []
        if is_thorough and setup.servers:
            server_tools = asyncio.run(try_servers(setup, report.findings))
        elif setup.servers:
            report.findings += untried_servers(setup)
        toolbox = assemble(setup, server_tools)
        report.tools = [tool_report(tool, toolbox) for tool in toolbox.tools.values()]
        warnings = list(setup.warnings)
        has_every_tool = is_thorough or not setup.servers
        if has_every_tool:
            warnings += toolbox.warnings
        for warning in warnings:
            if _LISTED_HERE not in warning:
                report.findings.append(Finding("warning", warning))
        report.findings += _limit_findings(setup, toolbox)
        report.findings += rule_findings(setup, toolbox)
        rule_names.add(setup, toolbox, has_every_tool=has_every_tool)
        report.findings += _own_findings(setup)


def _own_findings(setup: Setup) -> Iterator[Finding]:
    """What the agent, its delegates and their extensions find by themselves."""
    owners: list[Setup | Delegate] = [setup, *setup.delegates.values()]
    for owner in owners:
        yield from owner.agent.check()
        for extension in owner.extensions.on.values():
            yield from extension.check()


def _scrubbed(finding: Finding, setup: Setup) -> Finding:
    return Finding(finding.level, setup.vault.scrub(finding.message))


def _limit_findings(setup: Setup, toolbox: Toolbox) -> Iterator[Finding]:
    """Settings that will not work as their author expects."""
    settings = setup.settings
    if not settings.sandbox:
        yield Finding(
            "warning",
            "sandbox = false: Bash can reach any file and any secret, so the promises about "
            "denied paths and secrets no longer hold for an agent that has it.",
        )
    elif "Bash" in toolbox.tools:
        yield from sandbox_findings(setup)
    yield from misspelt_tools(setup, toolbox)
    yield from withheld_tools(setup, toolbox)
    for folder in settings.readable_dirs:
        if not setup.workspace.resolve(folder).exists():
            yield Finding("warning", f"readable_dirs: {folder} does not exist.")
    if setup.agent.plan_files and not setup.files.writable:
        yield Finding("warning", "plan_files has no effect, because no folder is writable.")
    yield from unconfined_servers(setup)
