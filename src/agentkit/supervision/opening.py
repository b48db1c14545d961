"""Beginning a run, or taking one up again."""

import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentkit.project import trust
from agentkit.project.catalog import AgentRef
from agentkit.project.layers import make_layer
from agentkit.project.merge import as_table
from agentkit.project.scrub import Scrubber
from agentkit.project.setup import Project, Setup, set_up
from agentkit.project.workspace import Workspace
from agentkit.runs import folder as folders
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.record import Record, new_id, now
from agentkit.spec.member import RunInfo
from agentkit.supervision.state import RunState

_FLAGS = "The options given"


@contextmanager
def begin(workspace: Workspace, agent: AgentRef, flags: Mapping[str, Any]) -> Iterator[RunState]:
    given = [make_layer("flags", _FLAGS, flags)]
    setup = set_up(Project.load(workspace, given), agent, _new_run(workspace), given)
    path = setup.entry.path
    record = Record(setup.agent.name, str(uuid.uuid4()), setup.files.shown(path) if path else None)
    folders.create(setup.agent.run.folder)
    with _holding(setup.agent.run.folder, is_new=True):
        yield _start(setup, record, as_table(given))


@contextmanager
def reopen(
    workspace: Workspace, ref: str, agent: AgentRef | None, flags: Mapping[str, Any], *, fork: bool
) -> Iterator[RunState]:
    folder = source = folders.locate(workspace, ref)
    if fork:
        folder = _new_run(workspace).folder
        folders.create(folder, copy_of=source)
    with _holding(folder, is_new=fork):
        record = Record.load(source)
        is_own = record.seal and record.seal == trust.seal(
            [record.options, record.approved], workspace
        )
        if fork or not (is_own or trust.trusts_everything(workspace)):
            record.approved = []
        if fork:
            record.forked_from, record.created = source.name, now()
            record.status = "done" if record.status == "done" else "interrupted"
        saved = _not_replaced(record.options, flags)
        given = [
            make_layer("flags" if is_own else "run", str(source / "run.json"), saved),
            make_layer("flags", _FLAGS, flags),
        ]
        agent = agent or (workspace.named(record.agent_file) if record.agent_file else record.agent)
        setup = set_up(Project.load(workspace, given), agent, RunInfo(folder.name, folder), given)
        yield _start(setup, record, as_table(given))


def _start(setup: Setup, record: Record, flags: dict[str, Any]) -> RunState:
    state = RunState(setup, record, Scrubber(setup.vault.values))
    state.note_mode(record.options.get("mode"), setup.settings.mode)
    record.options = _without_secrets(flags, state.scrub)
    state.change(mode=setup.settings.mode, model=setup.settings.model)
    return state


def _not_replaced(saved: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """Plain values that are given again need no trust. Lists and tables may add up."""
    return {k: v for k, v in saved.items() if k not in flags or isinstance(v, list | dict)}


def _new_run(workspace: Workspace) -> RunInfo:
    id = new_id()
    return RunInfo(id, folders.runs_dir(workspace) / id)


@contextmanager
def _holding(folder: Path, *, is_new: bool) -> Iterator[None]:
    lock = folders.hold(folder)
    try:
        yield
    finally:
        # A run in which nothing was ever said is not worth listing, and a failed fork is none.
        if is_new and not ((folder / "run.json").exists() and (folder / TRANSCRIPT).exists()):
            shutil.rmtree(folder, ignore_errors=True)
        lock.release()


def _without_secrets(flags: dict[str, Any], scrub: Scrubber) -> dict[str, Any]:
    """A flag that holds a secret is not saved, and must be given again to resume."""

    def is_clean(value: object) -> bool:
        return bool(scrub.data(value) == value) and "**********" not in str(value)

    tables = {
        key: {name: item for name, item in value.items() if is_clean(item)}
        for key, value in flags.items()
        if isinstance(value, dict)
    }
    return {key: value for key, value in (flags | tables).items() if is_clean(value)}
