"""What a run's conversation and event log know of a call, and its transcript does not."""

from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from agentkit.engine.conversation import FILE as CONVERSATION
from agentkit.engine.conversation import rebased
from agentkit.gates.paths import PATH_ARGUMENTS
from agentkit.runs.event_log import EVENTS
from agentkit.runs.lines import read_lines
from agentkit.runs.reading import Run, project_of
from agentkit.spec.settings import Mode


class OtherFiles:
    """Reads each file once, and only if it is needed."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def arguments_of(self, call_id: str) -> dict[str, Any] | None:
        """A call's arguments, whole and as the model gave them."""
        return self._arguments.get(call_id)

    def mode_of(self, call_id: str) -> Mode | None:
        """The mode that a call's turn started in."""
        return self._modes.get(call_id)

    def with_present_path(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """A file tool's arguments, with the path following a project that has moved."""
        name = PATH_ARGUMENTS.get(tool, "")
        path = arguments.get(name)
        project = project_of(self._run)
        if not (name and isinstance(path, str) and Path(path).is_absolute()):
            return arguments
        if not Path(path).is_relative_to(project):
            for old in self._project_folders:
                path = str(project) if path == old else rebased(path, old, project)
        return {**arguments, name: path}

    @cached_property
    def _arguments(self) -> dict[str, dict[str, Any]]:
        found = {}
        for entry in read_lines(self._run.folder / CONVERSATION):
            match entry:
                case {"message": {"content": list(blocks)}}:
                    for block in blocks:
                        match block:
                            case {"type": "tool_use", "id": str(id), "input": dict(arguments)}:
                                found[id] = arguments
        return found

    @cached_property
    def _project_folders(self) -> list[str]:
        entries = read_lines(self._run.folder / CONVERSATION)
        return list(dict.fromkeys(str(entry["cwd"]) for entry in entries if entry.get("cwd")))

    @cached_property
    def _modes(self) -> dict[str, Mode]:
        modes: dict[str, Mode] = {}
        mode = None
        for event in read_lines(self._run.folder / EVENTS):
            if event.get("type") == "start" and event.get("mode") in get_args(Mode):
                mode = event["mode"]
            elif event.get("type") == "tool_call" and mode:
                modes.setdefault(str(event.get("id")), mode)
        return modes
