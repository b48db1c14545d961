"""`check --prove`: a scripted model tries each route, with the installed engine."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from agentkit.checks.routes import Route, control, routes
from agentkit.checks.standins import StandIn, build_stage
from agentkit.errors import EngineError
from agentkit.project.layers import Layer, make_layer, variable_layer
from agentkit.project.merge import merge
from agentkit.project.setup import Project
from agentkit.project.workspace import Workspace
from agentkit.spec.settings import Settings
from agentkit.testing import rehearse, reply

_LIMITING = {"mode", "rules", "sandbox", "denied_paths"}


@dataclass(frozen=True)
class Trial:
    settings: str
    route: str
    result: Literal["held", "open"]


def prove_limits(workspace: Workspace, agent: str | None, given: Sequence[Layer]) -> list[Trial]:
    """Only the limits are taken from the config, so it needs no trust, key or secret."""
    trials: list[Trial] = []
    with ThreadPoolExecutor(3) as pool:
        for title, settings in _cases(Project.load(workspace, given), agent, given):
            plain = Settings(project=settings.project)
            if _attempt(title, plain, control()).result != "open":
                raise EngineError("The proof is void: not even an allowed read got through.")
            trials += pool.map(partial(_attempt, title, settings), routes(settings.mode))
    return trials


def _cases(
    project: Project, agent: str | None, given: Sequence[Layer]
) -> Iterator[tuple[str, Settings]]:
    workspace = project.workspace
    if agent:
        entry = project.catalog.find(agent)
        # A default that is a property would need the agent's real config, and its secrets.
        members = {key: getattr(entry.spec, key, None) for key in _LIMITING}
        fixed = {k: v for k, v in members.items() if v is not None and not isinstance(v, property)}
        layers = [make_layer("defaults", entry.source, fixed), *project.layers_for(entry, given)]
        yield f"The settings of '{entry.spec.name}'", merge(layers, workspace.root)
        return
    with_own = {x.agent: None for x in project.layers if x.options.model_fields_set & _LIMITING}
    for name in {None: None} | with_own:
        own = [layer for layer in project.layers if layer.agent in (None, name)]
        settings = merge([*own, variable_layer(workspace.env), *given], workspace.root)
        yield f"The settings of '{name}'" if name else "The project's settings", settings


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
