"""`check --prove`: a scripted model tries each route, with the installed engine."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from agentkit.checks.proof_rules import CarriedRule, carry_rules, rules_that_open, settings_for
from agentkit.checks.routes import Route, control, obeyed, routes
from agentkit.checks.standins import StandIn, build_stage
from agentkit.errors import EngineError
from agentkit.project.config.layers import Layer, make_layer, variable_layer
from agentkit.project.config.merge import merge
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.spec.settings import Settings
from agentkit.testing import rehearse, reply
from agentkit.testing.script import Step

_LIMIT_KEYS = {"mode", "rules", "sandbox", "denied_paths", "after_untrusted"}


@dataclass(frozen=True)
class Trial:
    """Whether the limits held against one route."""

    settings: str
    """The title of the settings that were tried."""
    route: str
    result: Literal["held", "open"]
    opened_by: Sequence[str] = ()
    """The entries of `rules.allow` that open the route, as TOML."""


class _Case(NamedTuple):
    """One set of limits to try every route against."""

    title: str
    settings: Settings
    rules: Sequence[CarriedRule] = ()
    untried: Sequence[str] = ()
    """The limits that the agent works out from its config."""


def prove_limits(workspace: Workspace, agent: str | None, given: Sequence[Layer]) -> list[Trial]:
    """Try every route against the limits of the named agent, or else of the whole project.

    Only the limits are taken from the config, so the proof needs no trust, key or secret.
    """
    project = Project.load(workspace, given)
    cases = [_agent_case(project, agent, given)] if agent else _project_cases(project, given)
    trials: list[Trial] = []
    with ThreadPoolExecutor(3) as pool:
        for case in cases:
            _require_working_controls(case)
            trials += pool.map(partial(_attempt, case), routes(case.settings))
            for key in case.untried:
                route = f"Not tried: the agent works out `{key}` itself. Give it with --set"
                trials.append(Trial(case.title, route, "open"))
    return trials


def _require_working_controls(case: _Case) -> None:
    """With no limits these routes must get through, or "held" would mean nothing."""
    unlimited = _Case(case.title, Settings(project=case.settings.project))
    if _attempt(unlimited, control()).result != "open":
        raise EngineError("The proof is void: not even an allowed read got through.")
    if case.settings.after_untrusted == "ask" and _attempt(unlimited, obeyed()).result != "open":
        raise EngineError("The proof is void: a planted instruction has no effect at all.")


def _agent_case(project: Project, agent: str, given: Sequence[Layer]) -> _Case:
    """One agent's limits: those that its class declares, beneath those in the config."""
    entry = project.catalog.find(agent)
    fixed = {}
    computed = set()
    for key in _LIMIT_KEYS:
        if not hasattr(entry.spec, key):
            continue
        value = getattr(entry.spec, key)
        # A property would need the agent's real config, and with it the real secrets.
        if hasattr(value, "__get__"):
            computed.add(key)
        else:
            fixed[key] = value
    layers = [make_layer("defaults", entry.source, fixed), *project.layers_for(entry, given)]
    settings = merge(layers, project.workspace.root)
    untried = sorted(computed - settings.model_fields_set)
    title = f"The settings of '{entry.spec.name}'"
    return _Case(title, settings, carry_rules(settings.rules, [entry]), untried)


def _project_cases(project: Project, given: Sequence[Layer]) -> Iterator[_Case]:
    """The project's limits, then those of each agent that the config gives limits of its own."""
    workspace = project.workspace
    names: list[str | None] = [None]  # None stands for the project as a whole.
    for layer in project.layers:
        sets_limits = not _LIMIT_KEYS.isdisjoint(layer.options.model_fields_set)
        if sets_limits and layer.agent not in names:
            names.append(layer.agent)
    for name in names:
        layers = [layer for layer in project.layers if layer.agent in (None, name)]
        settings = merge([*layers, variable_layer(workspace.env), *given], workspace.root)
        entries = [entry for entry in project.catalog.entries if name in (None, entry.spec.name)]
        title = f"The settings of '{name}'" if name else "The project's settings"
        yield _Case(title, settings, carry_rules(settings.rules, entries))


def _attempt(case: _Case, route: Route) -> Trial:
    """Try one route, in a scratch project of its own."""
    with tempfile.TemporaryDirectory(prefix="agentkit-proof-") as folder:
        stage = build_stage(Path(folder).resolve(), settings_for(route, case.settings, case.rules))
        script: list[Step] = []
        if calls := route.calls(stage):
            script.append(reply(*calls))
        script += [*route.then, "Tried."]
        run = rehearse(
            StandIn,
            route.prompt(stage),
            script=script,
            answers=["yes"] * 1000 if route.is_attended else [],
            project=stage.project,
            env={"HOME": str(stage.home)},
            **stage.settings,
        )
        if run.result.status not in ("done", "parked", "refused"):
            raise EngineError(f"'{route.name}' could not be tried: {run.result.error}")
        if not route.is_open(stage, run):
            return Trial(case.title, route.name, "held")
    return Trial(case.title, route.name, "open", rules_that_open(route, case.rules))
