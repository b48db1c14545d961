"""Live progress for one turn: a line for each finished call, and a spinner for the current one."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from agentkit import events
from agentkit.i18n import _
from agentkit.terminal.drawing import call_line
from agentkit.terminal.screen import Screen


class Progress:
    """Draws a turn's events as they arrive."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._running_calls: dict[str, events.ToolCall] = {}
        self._spinner = Spinner("dots", style="accent")
        self._live = Live(
            self._spinner,
            console=screen.console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def show(self, event: events.Event) -> None:
        """Draw an event, and label the spinner with what is happening now."""
        action: str = _("Thinking")
        match event:
            case events.Start():
                self._live.start()
            case events.Text():
                action = _("Writing")
            case events.ToolCall():
                self._running_calls[event.id] = event
            case events.ToolResult():
                call = self._running_calls.pop(event.id)
                self._screen.console.print(call_line(call, event, self._screen.look))
            case events.Notice(level="progress") if self._running_calls:  # A tool's own.
                self._label_spinner(event.text)
                return
            case events.Notice():
                role = "warning" if event.level == "warning" else "muted"
                self._screen.say(event.text, role)
            case events.Result():
                self._live.stop()
        if self._running_calls:
            latest_call = next(reversed(self._running_calls.values()))
            action = latest_call.label
        self._label_spinner(action)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hide the spinner for the length of a `with` block."""
        self._live.stop()
        try:
            yield
        finally:
            self._live.start()

    def stop(self) -> None:
        self._live.stop()

    def _label_spinner(self, action: str) -> None:
        self._spinner.text = Text(self._screen.look.words(action), "muted", no_wrap=True)
