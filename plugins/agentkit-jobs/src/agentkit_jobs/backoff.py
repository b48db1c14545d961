"""When to try again, after the model's service failed or the day's budget ran out."""

import random
from datetime import date, datetime, time, timedelta

from agentkit.events import Result

MAX_RETRIES = 12
_MAX_SECONDS = 900


def retry_delay(result: Result, retries: int, first_delay: float) -> float | None:
    """The seconds to wait, which double with each retry. None if the job should end here."""
    if not result.retryable or retries >= MAX_RETRIES:
        return None
    delay = min(first_delay * 2.0**retries, _MAX_SECONDS)
    jitter = random.uniform(1, 1.25)
    return delay * jitter


def seconds_to_midnight() -> float:
    """How long until a new day's budget begins, by this machine's time zone."""
    midnight = datetime.combine(date.today() + timedelta(days=1), time())
    return midnight.timestamp() - datetime.now().timestamp() + 1
