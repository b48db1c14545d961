"""Setting a run's agent up as it is today, cut off from all that it could change or call."""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentkit.project.config import trust
from agentkit.project.config.daily_limits import DailyLimits
from agentkit.project.config.layers import Origin, make_layer
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.project.project import Project
from agentkit.project.secrets.provider import Credentials
from agentkit.project.secrets.vault import making_up_secrets
from agentkit.project.setup import Setup, set_up
from agentkit.replay.recording import Recording
from agentkit.runs.record import Record
from agentkit.spec.member import RunInfo
from agentkit.spec.settings import Provider
from agentkit.supervision.state import RunState
from agentkit.testing import ScriptedModel

# They say when a run stops, or who answers it, and the recording has settled both.
_WITHOUT_LIMITS = {
    "max_budget_usd": None,
    "max_turns": None,
    "timeout": None,
    "ask_expires": None,
    "on_ask": "park",
    "provider": Provider(max_retries=0),
}


def set_up_today(
    recording: Recording, workspace: Workspace, agent: AgentRef | None, flags: Mapping[str, Any]
) -> Setup:
    """The run's agent with today's config, under the run's saved options and then `flags`.

    The gates know secrets only by name, so those that are not set are made up.
    """
    folder = recording.folder
    record = recording.record
    origin: Origin = "flags" if _is_own(record, workspace) else "run"
    saved = make_layer(origin, str(folder / "run.json"), record.options)
    given = [saved, make_layer("flags", "The options given", flags)]
    with making_up_secrets():
        project = Project.load(workspace, given)
        saved_agent = workspace.named(record.agent_file) if record.agent_file else record.agent
        return set_up(project, agent or saved_agent, RunInfo(folder.name, folder), given)


def _is_own(record: Record, workspace: Workspace) -> bool:
    """Whether this user saved the run's options. If not they need trust, as for a resume."""
    if not (workspace.user_data_dir / "seal.key").exists():  # Sealing would make it.
        return False
    return record.seal == trust.seal(record.sealed, workspace)


def scratch_run(setup: Setup, model: ScriptedModel, folder: Path) -> RunState:
    """A new run in `folder` that talks to `model`. Its file scope stays the recorded run's."""
    agent = setup.agent
    agent.run = RunInfo(agent.run.id, folder)
    agent.settings = agent.settings.model_copy(update=_WITHOUT_LIMITS)
    env = {**setup.workspace.env, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    env["OTEL_SDK_DISABLED"] = "true"
    can_search = setup.credentials.can_search
    setup = replace(
        setup,
        workspace=replace(setup.workspace, env=env),
        credentials=Credentials(model.url, model.env, "server", can_search),
        daily_limits=DailyLimits(),
    )
    _silence_notes(setup)
    record = Record(agent.name, str(uuid.uuid4()))
    plugins = Project.load(setup.workspace).catalog.plugins
    return _ScratchRun(setup, record, setup.scrubber(), plugins, spending=None)


def _silence_notes(setup: Setup) -> None:
    """Fresh facts may be fetched from anywhere, and a recorded model needs none."""
    vars(setup.agent)["context"] = str
    for extension in setup.extensions.on.values():
        vars(extension)["standing_note"] = str


class _ScratchRun(RunState):
    """A run that nobody will resume."""

    def reseal(self) -> None:
        """Do nothing: sealing could make a key in the user's folder."""
