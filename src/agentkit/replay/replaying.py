"""A replay, from a run's folder to the findings."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentkit.errors import blaming
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.replay.comparing import Comparison
from agentkit.replay.findings import Findings
from agentkit.replay.loading import load_recording
from agentkit.replay.model import RecordedModel
from agentkit.replay.player import Player
from agentkit.replay.stage import scratch_run, set_up_today
from agentkit.replay.transcript import read_transcript


async def replay(
    folder: Path,
    workspace: Workspace,
    flags: Mapping[str, Any] | None = None,
    agent: AgentRef | None = None,
) -> Findings:
    """Play the run in `folder` again. `agent` is for a class that is not installed."""
    recording = load_recording(folder, workspace.root)
    setup = set_up_today(recording, workspace, agent, flags or {})
    with (
        tempfile.TemporaryDirectory(prefix="agentkit-replay-") as scratch,
        RecordedModel() as model,
    ):
        state = scratch_run(setup, model, Path(scratch, folder.name))
        state.folder.mkdir()
        with blaming(f"The agent '{state.record.agent}'", state.scrub):
            player = Player(recording, state, model)
        played = await player.play()
        today = read_transcript(state.folder, state.record)
    return Comparison(recording, today, player.runtime.toolbox).findings(played)
