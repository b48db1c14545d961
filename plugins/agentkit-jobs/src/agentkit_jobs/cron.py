"""When a cron expression fires, in a time zone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import islice
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from croniter import croniter  # type: ignore[import-untyped,unused-ignore]

from agentkit import UsageError


@dataclass(frozen=True)
class Cron:
    """A cron expression in a time zone. A slot is a time at which it fires.

    Slots and other moments are seconds since the epoch.
    """

    expression: str
    timezone: str

    def check(self, now: float) -> None:
        """Raise `UsageError` if the zone or the expression is invalid, or it never fires."""
        try:
            ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise UsageError(
                f"There is no time zone '{self.timezone}'. Write it as Europe/Madrid or UTC."
            ) from None
        if len(self.expression.split()) != 5 or not croniter.is_valid(self.expression):
            raise UsageError(
                f"'{self.expression}' is not a cron expression. Give five fields: "
                "minute, hour, day, month and weekday, such as '30 2 * * mon-fri'."
            )
        try:
            self.after(now)
        except ValueError:
            raise UsageError(f"'{self.expression}' never comes.") from None

    def after(self, moment: float) -> float:
        """The first slot that is later than the moment."""
        local = self.local(moment)
        hour_field = self.expression.split()[1]
        if hour_field == "*":  # An hourly schedule keeps firing through an hour that occurs twice.
            return float(croniter(self.expression, local).get_next(float))
        # Any other follows the wall clock, so a time that occurs twice fires only the first time.
        wall_times = croniter(self.expression, local.replace(tzinfo=None))
        while True:
            wall_time: datetime = wall_times.get_next(datetime)
            slot = wall_time.replace(tzinfo=local.tzinfo, fold=0).timestamp()
            if slot > moment:
                return slot

    def starting(self, slot: float, count: int) -> list[str]:
        """That slot and those that follow, `count` in all, as local times."""
        slots = islice(self._slots_from(slot), count)
        return [self.local(moment).isoformat(timespec="minutes") for moment in slots]

    def local(self, moment: float) -> datetime:
        """The moment in this time zone."""
        return datetime.fromtimestamp(moment, ZoneInfo(self.timezone))

    def day(self, moment: float) -> str:
        """The moment's local date, such as 2026-03-29."""
        return self.local(moment).date().isoformat()

    def until_tomorrow(self, moment: float) -> float:
        """The seconds from the moment to the next local midnight."""
        local = self.local(moment)
        midnight = datetime.combine(local.date() + timedelta(days=1), time(), local.tzinfo)
        return midnight.timestamp() - moment

    def _slots_from(self, slot: float) -> Iterator[float]:
        while True:
            yield slot
            slot = self.after(slot)
