"""What the project's runs have spent, and when. It outlasts the runs, so pruning frees no budget.

spending/DATE.jsonl   one charge a line, by the date in UTC. Processes append without a lock
spending/totals.json  the sums of the lines up to some offsets. It only saves reading them again
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, time
from pathlib import Path

from agentkit.errors import UsageError
from agentkit.project.files.storage import read_json, sync, write_json
from agentkit.project.files.workspace import Workspace
from agentkit.runs.folder import make_state_dir
from agentkit.runs.lines import append_lines

FORMAT = 1

# Reading this much takes about a millisecond. Past it, the totals are brought up to date.
_MAX_UNSUMMED_BYTES = 2**15


@dataclass(frozen=True, slots=True)
class Charge:
    """Money that a run spent at one moment. A negative one corrects an estimate."""

    time: datetime
    run: str
    agent: str
    cost_usd: float


@dataclass
class _Totals:
    """What each agent has spent since a moment, as far as each file has been read."""

    since: str
    offsets: dict[str, int] = field(default_factory=dict)
    agents: dict[str, float] = field(default_factory=dict)


class SpendingLog:
    """The charges of the runs in one project folder."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.state_dir / "spending"
        self._totals_file = self._folder / "totals.json"
        self._unsynced_files: set[Path] = set()
        self._synced_names: set[Path] = set()

    def add(self, charge: Charge) -> None:
        """Record a charge. Others see it at once, but a power cut before `sync` can lose it."""
        moment = charge.time.astimezone(UTC)
        line = {"format": FORMAT, **asdict(charge), "time": moment.isoformat()}
        if not self._folder.is_dir():
            make_state_dir(self._folder)
        path = self._folder / f"{moment.date()}.jsonl"
        append_lines(path, [line])
        self._unsynced_files.add(path)

    def sync(self) -> None:
        """Wait until the disk has every charge that was added here."""
        for path in self._unsynced_files:
            sync(path)
            if path not in self._synced_names:
                sync(self._folder)
                self._synced_names.add(path)
        self._unsynced_files.clear()

    def charges(self, since: datetime) -> Iterator[Charge]:
        """Every charge from that moment on."""
        for path in self._files(since):
            yield from _parse(path, path.read_bytes(), since)

    def spent(self, since: datetime) -> dict[str, float]:
        """The sum of those charges for each agent. Asked again, it reads only the latest."""
        totals = self._saved_totals(since)
        agents = defaultdict(float, totals.agents)
        bytes_read = 0
        for path in self._files(since):
            offset = totals.offsets.get(path.name, 0)
            lines = _whole_lines(path, offset)
            for charge in _parse(path, lines, since):
                agents[charge.agent] += charge.cost_usd
            totals.offsets[path.name] = offset + len(lines)
            bytes_read += len(lines)
        totals.agents = dict(agents)
        if bytes_read > _MAX_UNSUMMED_BYTES:
            with suppress(OSError):
                write_json(self._totals_file, asdict(totals), FORMAT, durably=False)
        return totals.agents

    def _files(self, since: datetime) -> list[Path]:
        first = f"{since.astimezone(UTC).date()}.jsonl"
        return sorted(path for path in self._folder.glob("*.jsonl") if path.name >= first)

    def _saved_totals(self, since: datetime) -> _Totals:
        """The saved totals, unless they are for another day, or a file has been cut or removed."""
        with suppress(OSError, UsageError, TypeError):
            totals = _Totals(**read_json(self._totals_file, FORMAT))
            offsets = totals.offsets.items()
            is_whole = all((self._folder / name).stat().st_size >= end for name, end in offsets)
            if is_whole and totals.since == since.isoformat():
                return totals
        return _Totals(since.isoformat())


def last_midnight() -> datetime:
    """When today began, in this machine's time zone."""
    return datetime.combine(datetime.now().date(), time()).astimezone()


def _whole_lines(path: Path, offset: int) -> bytes:
    """A file from the offset on, less a last line that another process is still writing."""
    with path.open("rb") as file:
        file.seek(offset)
        content = file.read()
    return content[: content.rfind(b"\n") + 1]


def _parse(path: Path, lines: bytes, since: datetime) -> Iterator[Charge]:
    """The charges in the lines. One that a crash left torn is skipped."""
    for line in lines.decode(errors="replace").splitlines():
        try:
            fields = json.loads(line)
            if fields["format"] > FORMAT:
                raise UsageError(
                    f"{path} was written by a newer agentkit. See docs/install.md to upgrade."
                )
            moment = datetime.fromisoformat(fields["time"])
            if moment >= since:
                yield Charge(moment, fields["run"], fields["agent"], float(fields["cost_usd"]))
        except (ValueError, KeyError, TypeError):
            continue
