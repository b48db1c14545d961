"""How a run's turns ended, read back from its transcript."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agentkit.events import Denial, Result
from agentkit.runs.event_log import ends_mid_turn, log_event
from agentkit.runs.reading import Run, read_run

_RECORDED = ("status", "text", "data", "error", "http_status", "retryable", "rejected")


def past_results(run: Run) -> Iterator[Result]:
    """The result of each turn, oldest first, with the run's usage as it is now.

    A turn that went on from a parked or failed one has that turn's denials too.
    """
    denials: list[Denial] = []
    for entry in run.transcript():
        if entry.get("verdict") == "deny":
            denials.append(Denial(id=entry["id"], tool=entry["tool"], reason=entry["reason"]))
        elif entry["type"] == "end":
            ending = {key: entry[key] for key in _RECORDED if key in entry}
            yield Result(
                run=run.id, agent=run.agent, denials=tuple(denials), usage=run.usage, **ending
            )
            if entry["status"] in ("done", "refused"):
                denials = []


def latest_result(run: Run) -> Result:
    """How a run that is not running now stands. A turn that was killed recorded no result."""
    status = "interrupted" if run.status == "running" else run.status
    latest = Result(run=run.id, agent=run.agent, status=status, usage=run.usage, error=run.error)
    recorded = list(past_results(run))
    if recorded and recorded[-1].status == status:
        latest = recorded[-1]
    return replace(latest, question=run.question)


def log_killed_turn(folder: Path) -> None:
    """End the event log's last turn, if its process died in it. The caller holds the run."""
    if not ends_mid_turn(folder):
        return
    run = read_run(folder)
    if not run.answer:  # With one, the turn goes on, and its followers wait for that.
        log_event(folder, latest_result(run))
