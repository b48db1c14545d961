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
    expression: str
    timezone: str

    def check(self, now: float) -> None:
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
        if self.expression.split()[1] == "*":  # It goes on through an hour that occurs twice.
            return float(croniter(self.expression, local).get_next(float))
        # By the clock on the wall, which passes each time once: at its first occurrence.
        wall = croniter(self.expression, local.replace(tzinfo=None))
        while True:
            slot: datetime = wall.get_next(datetime).replace(tzinfo=local.tzinfo, fold=0)
            if slot.timestamp() > moment:
                return slot.timestamp()

    def starting(self, slot: float, count: int) -> list[str]:
        """That slot and those that follow, as local times."""
        return [
            self.local(s).isoformat(timespec="minutes") for s in islice(self._from(slot), count)
        ]

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, ZoneInfo(self.timezone))

    def day(self, moment: float) -> str:
        return self.local(moment).date().isoformat()

    def until_tomorrow(self, moment: float) -> float:
        local = self.local(moment)
        midnight = datetime.combine(local.date() + timedelta(days=1), time(), local.tzinfo)
        return midnight.timestamp() - moment

    def _from(self, slot: float) -> Iterator[float]:
        while True:
            yield slot
            slot = self.after(slot)
