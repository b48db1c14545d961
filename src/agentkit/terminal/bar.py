"""A progress bar, where there is a terminal to show it."""

from typing import Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from agentkit.terminal.screen import Screen


class Bar:
    """A progress bar that is shown for the length of its `with` block."""

    def __init__(self, screen: Screen, total: int, *, is_shown: bool) -> None:
        self._is_shown = is_shown and screen.is_terminal
        self._progress = Progress(
            BarColumn(complete_style="accent", finished_style="success"),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", style="muted", markup=False),
            console=screen.console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._progress.add_task("", total=total)

    def __enter__(self) -> Self:
        if self._is_shown:
            self._progress.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        if self._is_shown:
            self._progress.stop()

    def advance(self, note: str) -> None:
        """Count one more item as done, and show `note` beside the bar."""
        self._progress.update(self._task, advance=1, description=note)

    def print_above(self, line: str, out: Screen) -> None:
        """Write a line of output, which may be going to the bar's own terminal."""
        if self._is_shown and out.is_terminal:
            self._progress.console.print(line, soft_wrap=True)
        else:
            print(line, file=out.stream, flush=True)
