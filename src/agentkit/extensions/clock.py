"""The time, and sums with dates, which models get wrong."""

import calendar
from datetime import date, datetime, timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from agentkit import ToolError, tool
from agentkit.extending import Extension
from agentkit.i18n import _

_SATURDAY = 5


class Clock(Extension):
    @tool(effect="read", label=lambda a: _("Look at the clock"))
    def current_time(self, zone: str = "") -> str:
        """The date, time and weekday, here or in an IANA zone."""
        try:
            now = datetime.now().astimezone(ZoneInfo(zone) if zone else None)
        except (KeyError, ValueError, OSError):
            raise ToolError(f"'{zone}' is not a zone. Name one such as Europe/Paris.") from None
        return f"{now:%A} {now.isoformat(timespec='seconds')} ({zone or now.tzname()})"

    @tool(effect="read", label=lambda a: _("Work out a date"))
    def date_math(
        self,
        start: date,
        end: date | None = None,
        add: Annotated[int, Field(ge=-100_000, le=100_000)] = 0,
        unit: Literal["days", "weeks", "months", "working_days"] = "days",
    ) -> str:
        """The days from start to end, or else start plus `add` units. Working days are Mon-Fri."""
        if end is not None:
            return f"{(end - start).days} days, {_working_days(start, end)} working days"
        try:
            day = _added(start, add, unit)
        except (OverflowError, ValueError):
            raise ToolError("That date is outside the years 1 to 9999.") from None
        return f"{day:%A} {day}"


def _added(day: date, count: int, unit: str) -> date:
    if unit == "months":
        year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
        return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
    if unit != "working_days":
        return day + timedelta(**{unit: count})
    step, left = timedelta(1 if count > 0 else -1), abs(count)
    while left:
        day += step
        left -= day.weekday() < _SATURDAY
    return day


def _working_days(start: date, end: date) -> int:
    """Those after the earlier date, up to and including the later."""
    first, last = sorted((start, end))
    weeks, rest = divmod((last - first).days, 7)
    count = weeks * 5 + sum((first.weekday() + n + 1) % 7 < _SATURDAY for n in range(rest))
    return count if end >= start else -count
