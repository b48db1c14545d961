"""The current time and date arithmetic, which models get wrong."""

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
    """Tools that tell the time and calculate with dates."""

    @tool(effect="read", label=lambda args: _("Look at the clock"))
    def current_time(self, zone: str = "") -> str:
        """The date, time and weekday, here or in an IANA zone."""
        try:
            now = datetime.now().astimezone(ZoneInfo(zone) if zone else None)
        except (KeyError, ValueError, OSError):
            raise ToolError(f"'{zone}' is not a zone. Name one such as Europe/Paris.") from None
        return f"{now:%A} {now.isoformat(timespec='seconds')} ({zone or now.tzname()})"

    @tool(effect="read", label=lambda args: _("Work out a date"))
    def date_math(
        self,
        start: date,
        end: date | None = None,
        add: Annotated[int, Field(ge=-100_000, le=100_000)] = 0,
        unit: Literal["days", "weeks", "months", "working_days"] = "days",
    ) -> str:
        """The days from start to end, or else start plus `add` units. Working days are Mon-Fri."""
        if end is not None:
            return f"{(end - start).days} days, {_count_working_days(start, end)} working days"
        try:
            day = _add(start, add, unit)
        except (OverflowError, ValueError):
            raise ToolError("That date is outside the years 1 to 9999.") from None
        return f"{day:%A} {day}"


def _add(day: date, count: int, unit: str) -> date:
    if unit == "months":
        return _add_months(day, count)
    if unit == "working_days":
        return _add_working_days(day, count)
    return day + timedelta(**{unit: count})


def _add_months(day: date, count: int) -> date:
    """The same day of the month, or the last day if that month is shorter."""
    year, month_index = divmod(day.year * 12 + day.month - 1 + count, 12)
    month = month_index + 1
    days_in_month = calendar.monthrange(year, month)[1]
    return date(year, month, min(day.day, days_in_month))


def _add_working_days(day: date, count: int) -> date:
    step = timedelta(days=1 if count > 0 else -1)
    remaining = abs(count)
    while remaining:
        day += step
        if day.weekday() < _SATURDAY:
            remaining -= 1
    return day


def _count_working_days(start: date, end: date) -> int:
    """Count those after the earlier date, up to and including the later. Negative if backwards."""
    if end < start:
        return -_count_working_days(end, start)
    weeks, extra_days = divmod((end - start).days, 7)
    count = weeks * 5
    for offset in range(1, extra_days + 1):
        if (start.weekday() + offset) % 7 < _SATURDAY:
            count += 1
    return count
