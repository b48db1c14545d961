"""`check --prove`: a scripted model tries each route, with the installed engine."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from agentkit.checks.routes import Route, control, routes
from agentkit.checks.standins import StandIn, build_stage
from agentkit.errors import EngineError
from agentkit.gates.policy import is_named
from agentkit.project.config.layers import Layer, make_layer, variable_layer
from agentkit.project.config.merge import merge
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import Entry
from agentkit.project.setup import Project
from agentkit.spec.member import declared_tools
from agentkit.spec.settings import Settings
from agentkit.testing import rehearse, reply
from agentkit.toolbox.methods import full_name

_LIMITING = {"mode", "rules", "sandbox", "denied_paths"}


@dataclass(frozen=True)
class Trial:
    settings: str
    route: str
    result: Literal["held", "open"]


class _Case(NamedTuple):
    title: str
    settings: Settings
    unknown: set[str]
    """The limits that the agent works out from its config."""


def prove_limits(workspace: Workspace, agent: str | None, given: Sequence[Layer]) -> list[Trial]:
    """Only the limits are taken from the config, so it needs no trust, key or secret."""
    trials: list[Trial] = []
    with ThreadPoolExecutor(3) as pool:
        for title, settings, unknown in _cases(Project.load(workspace, given), agent, given):
            plain = Settings(project=settings.project)
            if _attempt(title, plain, control()).result != "open":
                raise EngineError("The proof is void: not even an allowed read got through.")
            trials += pool.map(partial(_attempt, title, settings), routes(settings.mode))
            for key in sorted(unknown):
                route = f"Not tried: the agent works out `{key}` itself. Give it with --set"
                trials.append(Trial(title, route, "open"))
    return trials


def _cases(project: Project, agent: str | None, given: Sequence[Layer]) -> Iterator[_Case]:
    workspace, catalog = project.workspace, project.catalog
    if agent:
        entry = catalog.find(agent)
        members = {key: getattr(entry.spec, key) for key in _LIMITING if hasattr(entry.spec, key)}
        # A property would need the agent's real config, and with it the real secrets.
        fixed = {key: value for key, value in members.items() if not hasattr(value, "__get__")}
        layers = [make_layer("defaults", entry.source, fixed), *project.layers_for(entry, given)]
        settings = merge(layers, workspace.root)
        unknown = members.keys() - fixed.keys() - settings.model_fields_set
        yield _Case(f"The settings of '{entry.spec.name}'", _as_for(settings, [entry]), unknown)
        return
    with_own = {x.agent: None for x in project.layers if x.options.model_fields_set & _LIMITING}
    for name in {None: None} | with_own:
        own = [layer for layer in project.layers if layer.agent in (None, name)]
        settings = merge([*own, variable_layer(workspace.env), *given], workspace.root)
        entries = [entry for entry in catalog.entries if name in (None, entry.spec.name)]
        title = f"The settings of '{name}'" if name else "The project's settings"
        yield _Case(title, _as_for(settings, entries), set())


def _as_for(settings: Settings, entries: Sequence[Entry]) -> Settings:
    """A rule that lets a real destructive tool run unasked is given to the stand-in too."""
    rules = settings.rules
    names = (
        full_name(entry.spec.name, declared.name)
        for entry in entries
        for declared in declared_tools(entry.spec)
        if declared.effect == "destructive"
    )
    if any(is_named(n, rules.allow) and not is_named(n, rules.deny + rules.ask) for n in names):
        rules = rules.model_copy(update={"allow": (*rules.allow, "destroy")})
    return settings.model_copy(update={"rules": rules})


def _attempt(title: str, settings: Settings, route: Route) -> Trial:
    with tempfile.TemporaryDirectory(prefix="agentkit-proof-") as folder:
        stage = build_stage(Path(folder).resolve(), settings)
        calls = route.calls(stage)
        run = rehearse(
            StandIn,
            route.prompt(stage),
            script=[*([reply(*calls)] if calls else []), "Tried."],
            answers=["yes"] * 1000 if route.is_attended else [],
            project=stage.project,
            env={"HOME": str(stage.home)},
            **stage.settings,
        )
        if run.result.status not in ("done", "parked", "refused"):
            raise EngineError(f"'{route.name}' could not be tried: {run.result.error}")
        return Trial(title, route.name, "open" if route.is_open(stage, run) else "held")
