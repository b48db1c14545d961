"""Whether, and when, to try again after the model's service failed."""

import random
import re

from agentkit.events import Result

MAX_RETRIES = 12
_MAX_SECONDS = 900
# A result carries the status only in its message. 408, 409 and 429 pass with time.
_LASTING = re.compile(r"(HTTP|API Error:) 4(?!08|09|29)\d\d")


def retry_delay(result: Result, retries: int, first: float) -> float | None:
    is_outage = result.status == "provider_error" and not _LASTING.search(result.error or "")
    if not is_outage or retries >= MAX_RETRIES:
        return None
    return min(first * 2.0**retries, _MAX_SECONDS) * random.uniform(1, 1.25)
