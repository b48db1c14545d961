"""The signals that ask a command to stop."""

import asyncio
import signal
from collections.abc import Callable


class StopSignals:
    """Calls `stop` on each SIGINT, SIGTERM or SIGHUP, for as long as the running loop lasts."""

    def __init__(self, stop: Callable[[], object]) -> None:
        self._stop = stop
        self.exit_code: int | None = None
        """The exit code that a shell would report for the first signal received."""
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup, it stays ignored.
            numbers.append(signal.SIGHUP)
        for number in numbers:
            asyncio.get_running_loop().add_signal_handler(number, self._receive, number)

    def _receive(self, number: int) -> None:
        if self.exit_code is None:
            self.exit_code = 128 + number
        self._stop()
