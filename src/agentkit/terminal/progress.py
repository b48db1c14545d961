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
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._open: dict[str, events.ToolCall] = {}
        self._spinner = Spinner("dots", style="accent")
        self._live = Live(
            self._spinner,
            console=screen.console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def show(self, event: events.Event) -> None:
        action: str = _("Thinking")
        match event:
            case events.Start():
                self._live.start()
            case events.Text():
                action = _("Writing")
            case events.ToolCall():
                self._open[event.id] = event
            case events.ToolResult():
                self._screen.console.print(
                    call_line(self._open.pop(event.id), event, self._screen.look)
                )
            case events.Notice(level="progress"):
                return self._name(event.text)
            case events.Notice():
                self._screen.say(event.text, "warning" if event.level == "warning" else "muted")
            case events.Result():
                self._live.stop()
        return self._name(next(reversed(self._open.values())).label if self._open else action)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._live.stop()
        try:
            yield
        finally:
            self._live.start()

    def stop(self) -> None:
        self._live.stop()

    def _name(self, action: str) -> None:
        self._spinner.text = Text(self._screen.look.words(action), "muted", no_wrap=True)
