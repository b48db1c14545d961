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
from agentkit.project.secrets.scrub import Scrubber
from agentkit.project.setup import Project, Setup, set_up
from agentkit.runs import folder as folders
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.mailbox import Mailbox
from agentkit.runs.record import Record, new_id, now
from agentkit.spec.config import Secret
from agentkit.spec.member import RunInfo
from agentkit.supervision.state import RunState

_FLAGS = "The options given"
_STARS = str(Secret("any"))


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
        Mailbox(folder).read()  # If it is damaged, that is said now.
        is_own = record.seal and record.seal == trust.seal(
            [record.options, record.approved], workspace
        )
        if fork or not (is_own or trust.trusts_everything(workspace)):
            record.approved = []
        if fork:
            record.forked_from, record.created = source.name, now()
            record.status = "done" if record.status == "done" else "interrupted"
        fresh = make_layer("flags", _FLAGS, flags)
        saved = _not_replaced(record.options, as_table([fresh]))
        given = [make_layer("flags" if is_own else "run", str(source / "run.json"), saved), fresh]
        agent = agent or (workspace.named(record.agent_file) if record.agent_file else record.agent)
        setup = set_up(Project.load(workspace, given), agent, RunInfo(folder.name, folder), given)
        yield _start(setup, record, as_table(given))


def _start(setup: Setup, record: Record, flags: dict[str, Any]) -> RunState:
    state, settings = RunState(setup, record, Scrubber(setup.vault.values)), setup.settings
    if missing := [key for key in record.withheld if not _is_set(key, setup)]:
        raise UsageError(
            f"This run was given {', '.join(missing)} as a flag. That holds a secret, and was not "
            "saved. Give it again with --set, or put it in the config."
        )
    state.note_mode(record.options.get("mode"), settings.mode)
    kept, withheld = _split_off_secrets(flags, state.scrub)
    record.options = kept | {"mode": settings.mode, "model": settings.model}
    record.withheld = sorted({*record.withheld, *withheld})
    state.reseal()
    # A run that exists is left as it is until something happens in it.
    if not (state.folder / "run.json").exists():
        state.save()
    return state


def _is_set(key: str, setup: Setup) -> bool:
    table, _, name = key.partition(".")
    owner = setup.agent.config if table == "config" else getattr(setup.settings, table)
    return name in (owner if isinstance(owner, dict) else owner.model_fields_set)


def _not_replaced(saved: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """What is given again needs no trust. A list or table that differs may add to the new one."""
    return {
        key: value
        for key, value in saved.items()
        if key not in flags or (isinstance(value, list | dict) and value != flags[key])
    }


def _new_run(workspace: Workspace) -> RunInfo:
    id = new_id()
    return RunInfo(id, folders.runs_dir(workspace) / id)


@contextmanager
def _holding(folder: Path, *, is_new: bool) -> Iterator[None]:
    def written() -> int:
        return (folder / TRANSCRIPT).stat().st_size if (folder / TRANSCRIPT).exists() else 0

    lock, before = folders.hold(folder), written()
    try:
        yield
    finally:
        if is_new and written() == before:  # Nothing happened in it, so it is not worth listing.
            shutil.rmtree(folder, ignore_errors=True)
        lock.release()


def _split_off_secrets(flags: dict[str, Any], scrub: Scrubber) -> tuple[dict[str, Any], list[str]]:
    """The flags that may be saved, and the keys of those that hold a secret."""
    kept, withheld = dict(flags), list[str]()
    for key in flags.keys() & {"config", "secrets", "provider", "mcp_servers"}:
        table = flags[key]
        kept[key] = {k: v for k, v in table.items() if scrub.data(v) == v and _STARS not in str(v)}
        withheld += [f"{key}.{name}" for name in table if name not in kept[key]]
    return kept, withheld
