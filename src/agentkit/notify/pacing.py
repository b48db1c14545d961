"""When a notification goes out alone, and when a flood is held back for a summary."""

from dataclasses import dataclass

from agentkit.notify.outbox import Status

SINGLES_A_MINUTE = 5
SINGLES_AN_HOUR = 30

_HOUR = 3600
_CALM_SECONDS = 5
_MAX_HOLD_SECONDS = 60
# The least time from one summary to the next, by how many the last hour has had.
_SUMMARY_GAPS = (0, 60, 300, 900)


@dataclass(frozen=True)
class Backlog:
    """The notifications that wait, and when the first and the last of them were queued."""

    count: int
    oldest: float
    newest: float
    is_hurried: bool = False


def how_many_to_send(status: Status, backlog: Backlog, now: float) -> int:
    """One, or all of them as a summary, or none while a flood goes on."""
    allowed = singles_allowed(status, now)
    summaries = _within(_HOUR, status.summaries, now)
    is_same_flood = bool(summaries) and backlog.count > allowed
    if allowed and not is_same_flood:
        return 1
    gap = _SUMMARY_GAPS[min(len(summaries), len(_SUMMARY_GAPS) - 1)]
    if summaries and now - summaries[-1] < gap:
        return 0
    has_calmed = backlog.is_hurried or now - backlog.newest >= _CALM_SECONDS
    if has_calmed or now - backlog.oldest >= _MAX_HOLD_SECONDS:
        return backlog.count
    return 0


def record_sent(status: Status, count: int, now: float) -> None:
    """Note that a message for that many notifications has gone out."""
    if count == 1 and singles_allowed(status, now):
        status.singles = [*_within(_HOUR, status.singles, now), now]
    else:
        status.summaries = [*_within(_HOUR, status.summaries, now), now]


def singles_allowed(status: Status, now: float) -> int:
    """How many more may be sent one by one just now."""
    this_minute = SINGLES_A_MINUTE - len(_within(60, status.singles, now))
    this_hour = SINGLES_AN_HOUR - len(_within(_HOUR, status.singles, now))
    return max(0, min(this_minute, this_hour))


def _within(seconds: float, times: list[float], now: float) -> list[float]:
    return [moment for moment in times if 0 <= now - moment < seconds]
