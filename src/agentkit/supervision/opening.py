"""Beginning a run, or taking one up again."""

import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentkit.errors import UsageError
from agentkit.project.config import trust
from agentkit.project.config.layers import make_layer
from agentkit.project.config.merge import as_table
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.project.project import Project
from agentkit.project.secrets.scrub import Scrubber
from agentkit.project.setup import Setup, set_up
from agentkit.runs import folder as folders
from agentkit.runs import locks
from agentkit.runs.history import History
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.mailbox import Mailbox
from agentkit.runs.record import TABLES_WITH_SECRETS, Record, new_id, now
from agentkit.runs.results import log_killed_turn
from agentkit.spec.config import Secret
from agentkit.spec.member import RunInfo
from agentkit.supervision.exposure import source_in_transcript
from agentkit.supervision.state import RunState

_FLAGS = "The options given"
_STARS = str(Secret("any"))


@contextmanager
def begin(
    workspace: Workspace,
    agent: AgentRef,
    flags: Mapping[str, Any],
    *,
    owner: str | None = None,
    conversation: str | None = None,
) -> Iterator[RunState]:
    """Make a new run, and hold it.

    `owner` names the run source that it is for. `conversation` is a spare engine's.
    """
    conversation = conversation or str(uuid.uuid4())
    given = [make_layer("flags", _FLAGS, flags)]
    project = Project.load(workspace, given)
    setup = set_up(project, agent, _new_run(workspace, conversation), given)
    record = Record(setup.agent.name, conversation)
    if setup.entry.path:
        record.agent_file = setup.files.shown(setup.entry.path)
    folders.create(setup.agent.run.folder)
    with _holding(setup.agent.run.folder, is_new=True):
        yield from _open_state(project, setup, record, as_table(given), owner)


@contextmanager
def reopen(
    workspace: Workspace,
    ref: str,
    agent: AgentRef | None,
    flags: Mapping[str, Any],
    *,
    fork: bool,
    owner: str | None = None,
) -> Iterator[RunState]:
    """Hold an earlier run, or with `fork` a copy of it. Its saved options lie under `flags`."""
    source = folders.locate(workspace, ref)
    folder = source
    if fork:
        folder = _new_run(workspace, str(uuid.uuid4())).folder
        folders.create(folder, copy_of=source)
    with _holding(folder, is_new=fork):
        record = Record.load(source)
        Mailbox(folder).read()  # If it is damaged, that is said now.
        is_own = _is_sealed_here(record, workspace)
        if not (is_own or trust.trusts_everything(workspace)):
            record.drop_approvals()
        if fork:
            _make_fork(record, source.name)
        elif owner is None:
            log_killed_turn(folder)
        fresh = make_layer("flags", _FLAGS, flags)
        saved = _not_replaced(record.options, as_table([fresh]))
        given = [make_layer("flags" if is_own else "run", str(source / "run.json"), saved), fresh]
        project = Project.load(workspace, given)
        agent = agent or _saved_agent(record, workspace)
        setup = set_up(project, agent, RunInfo(folder.name, folder), given)
        yield from _open_state(project, setup, record, as_table(given), owner)


def _open_state(
    project: Project, setup: Setup, record: Record, flags: dict[str, Any], owner: str | None
) -> Iterator[RunState]:
    """Yield the run's state once, and close it afterwards."""
    spending = History(project.workspace).log_for(owner)
    state = RunState(
        setup,
        record,
        setup.scrubber(),
        project.catalog.plugins,
        spending,
        is_owned=owner is not None,
    )
    settings = setup.settings
    if missing := [key for key in record.withheld if not _is_set(key, setup)]:
        raise UsageError(
            f"This run was given {', '.join(missing)} as a flag. That holds a secret, and was not "
            "saved. Give it again with --set, or put it in the config."
        )
    if setup.asks_after_untrusted and record.untrusted is None:
        record.untrusted = source_in_transcript(state.folder)
    state.note_mode(record.options.get("mode"), settings.mode)
    kept, withheld = _split_off_secrets(flags, state.scrub)
    record.options = kept | {"mode": settings.mode, "model": settings.model}
    record.withheld = sorted({*record.withheld, *withheld})
    state.reseal()
    # A run that exists is left as it is until something happens in it.
    if not (state.folder / "run.json").exists():
        state.save(durably=False)  # Its first turn saves it again, before anything is sent.
    try:
        yield state
    finally:
        state.is_open = False


def _is_sealed_here(record: Record, workspace: Workspace) -> bool:
    """Whether this user saved the run's options, and not whoever the project came from."""
    if not record.seal:
        return False
    return record.seal == trust.seal(record.sealed, workspace)


def _make_fork(record: Record, original: str) -> None:
    record.drop_approvals()
    record.forked_from = original
    record.created = now()
    if record.status != "done":
        record.status = "interrupted"


def _saved_agent(record: Record, workspace: Workspace) -> AgentRef:
    if record.agent_file:
        return workspace.named(record.agent_file)
    return record.agent


def _is_set(key: str, setup: Setup) -> bool:
    table, _, name = key.partition(".")
    owner = setup.agent.config if table == "config" else getattr(setup.settings, table)
    if isinstance(owner, dict):
        return name in owner
    return name in owner.model_fields_set


def _not_replaced(saved: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """What is given again needs no trust. A list or table that differs may add to the new one."""
    kept = {}
    for key, value in saved.items():
        if key not in flags or (isinstance(value, list | dict) and value != flags[key]):
            kept[key] = value
    return kept


def _new_run(workspace: Workspace, conversation: str) -> RunInfo:
    id = new_id(conversation)
    return RunInfo(id, folders.runs_dir(workspace) / id)


@contextmanager
def _holding(folder: Path, *, is_new: bool) -> Iterator[None]:
    """Hold the run. A new one in which nothing happens is not worth listing, and is removed."""
    with locks.holding(folder):
        size_before = _transcript_size(folder)
        try:
            yield
        finally:
            if is_new and _transcript_size(folder) == size_before:
                shutil.rmtree(folder, ignore_errors=True)


def _transcript_size(folder: Path) -> int:
    path = folder / TRANSCRIPT
    return path.stat().st_size if path.exists() else 0


def _split_off_secrets(flags: dict[str, Any], scrub: Scrubber) -> tuple[dict[str, Any], list[str]]:
    """The flags that may be saved, and the keys of those that hold a secret."""
    kept = dict(flags)
    withheld = []
    for table in flags.keys() & TABLES_WITH_SECRETS:
        kept[table] = {}
        for name, value in flags[table].items():
            if scrub.data(value) == value and _STARS not in str(value):
                kept[table][name] = value
            else:
                withheld.append(f"{table}.{name}")
    return kept, withheld
