"""The signals that ask a command to stop."""

import asyncio
import signal
from collections.abc import Callable


class StopSignals:
    """Calls `stop` on each one, for as long as the running loop lasts."""

    def __init__(self, stop: Callable[[], object]) -> None:
        self._stop = stop
        self.exit_code: int | None = None
        """As a shell would report the first signal."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, self._receive, number)

    def _receive(self, number: int) -> None:
        self.exit_code = self.exit_code or 128 + number
        self._stop()
