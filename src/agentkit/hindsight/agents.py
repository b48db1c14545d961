"""A past run's agent as it would be set up today, with no key, engine or server."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from agentkit.errors import AgentkitError, UntrustedError, blaming
from agentkit.hindsight.config import for_judging, options_that_matter, pasted
from agentkit.hindsight.past import PastCall
from agentkit.project.config.layers import Layer, make_layer, variable_layer
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.project.project import Project
from agentkit.project.secrets.scrub import Scrubber
from agentkit.project.secrets.vault import making_up_secrets
from agentkit.project.setup import Setup, set_up
from agentkit.runs.folder import no_run
from agentkit.runs.reading import Run
from agentkit.spec.settings import Mode
from agentkit.toolbox.assembly import Toolbox, assemble
from agentkit.toolbox.builtin import ENGINE_PARAMETERS
from agentkit.toolbox.mcp.effects import stated_effect
from agentkit.toolbox.methods import full_name
from agentkit.toolbox.tool import Tool, tools_meant


@dataclass
class PresentAgent:
    """An agent under today's config and one run's options."""

    setup: Setup
    toolbox: Toolbox
    """Without the tools of MCP servers."""
    new_mode: Mode | None
    """The mode that a proposal changes to. Otherwise each call keeps the one that it had."""
    is_allow_overridden: bool
    """Whether a flag or a variable replaces the `rules.allow` of every file."""
    _with_server_tool: dict[tuple[object, ...], Toolbox] = field(default_factory=dict)

    @cached_property
    def scrub(self) -> Scrubber:
        return self.setup.scrubber()

    def tool_for(self, call: PastCall) -> tuple[Tool, Toolbox] | None:
        """The call's tool, and the toolbox to judge it in. None if that cannot be told."""
        known = {tool.name: tool for tool in self.toolbox.withheld} | dict(self.toolbox.tools)
        found = tools_meant(call.tool, known, self.toolbox.policy.granted.get(call.subagent, ()))
        if len(found) == 1:
            return found[0], self.toolbox
        for server in self.setup.servers:
            if call.tool.startswith(full_name(server, "")):
                return self._server_tool(server, call)
        is_builtin = call.tool in (*ENGINE_PARAMETERS, "Bash")
        is_agents_own = call.tool.startswith(full_name(self.setup.agent.name, ""))
        if is_builtin or is_agents_own or call.outcome == "denied":  # The gates will refuse it.
            return Tool(call.tool, "external"), self.toolbox
        return None

    def _server_tool(self, server: str, call: PastCall) -> tuple[Tool, Toolbox]:
        """No server is started, so its tool is as the record has it."""
        stated = stated_effect(self.setup.servers[server].effects, call.tool)
        effect = stated or call.effect or "external"
        tool = Tool(call.tool, effect, is_untrusted=call.is_result_untrusted, server=server)
        key = (tool.name, tool.effect, tool.is_untrusted)
        if key not in self._with_server_tool:
            self._with_server_tool[key] = assemble(self.setup, [tool])
        return tool, self._with_server_tool[key]


class PresentAgents:
    """Sets each agent up once for each set of options that its runs have.

    `classes` holds, by name, any agents that are not installed.
    """

    def __init__(
        self,
        workspace: Workspace,
        proposal: Sequence[Layer] = (),
        classes: Mapping[str, AgentRef] | None = None,
    ) -> None:
        self.project = Project.load(workspace)
        self._proposal = proposal
        self._classes = classes or {}
        self._known: dict[str, PresentAgent | AgentkitError] = {}

    def of(self, run: Run) -> PresentAgent | AgentkitError:
        """A run's agent, or why it cannot be set up."""
        agent = self._with_options(run, options_that_matter(run.options, for_gates_only=False))
        if isinstance(agent, UntrustedError):  # The run may be a stranger's.
            return self._with_options(run, options_that_matter(run.options, for_gates_only=True))
        return agent

    def _with_options(self, run: Run, options: dict[str, Any]) -> PresentAgent | AgentkitError:
        is_autonomous = run.options.get("mode") == "autonomous"
        key = json.dumps([run.agent, run.agent_file, options, is_autonomous], sort_keys=True)
        if key not in self._known:
            try:
                with making_up_secrets(), blaming(f"The agent '{run.agent}'"):
                    self._known[key] = self._set_up(run, options, is_autonomous=is_autonomous)
            except AgentkitError as error:
                self._known[key] = error
        return self._known[key]

    def _set_up(self, run: Run, options: dict[str, Any], *, is_autonomous: bool) -> PresentAgent:
        workspace = self.project.workspace
        ref = self._classes.get(run.agent, run.agent)
        if run.agent_file:
            ref = workspace.named(run.agent_file)
        saved = make_layer("run", "The options of its run", options)
        project = self.project
        if saved.options.agent_files:
            project = Project.load(workspace, [saved])

        def set_up_with(proposal: Sequence[Layer], mode: Mode) -> Setup:
            layers = for_judging(pasted(project.layers, proposal))
            given = [*for_judging([saved]), make_layer("flags", "", {"mode": mode})]
            return set_up(replace(project, layers=layers), ref, no_run(workspace), given)

        # The set-up depends on the mode only in that an autonomous run has no tools that ask.
        mode: Mode = "autonomous" if is_autonomous else "guided"
        setup = set_up_with(self._proposal, mode)
        new_mode = None
        if self._proposal and setup.usual_mode != set_up_with((), mode).usual_mode:
            new_mode = setup.usual_mode
            setup = set_up_with(self._proposal, new_mode)
        above_files = (saved, variable_layer(workspace.env))
        is_overridden = any("allow" in one.options.rules.model_fields_set for one in above_files)
        return PresentAgent(setup, assemble(setup), new_mode, is_overridden)
