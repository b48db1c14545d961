"""Output for people to read. Text written through it cannot control the terminal."""

from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from agentkit.inert import inert
from agentkit.terminal.theme import Look

if TYPE_CHECKING:
    from rich.console import Console


class Screen:
    """An output stream that is styled if it is a terminal, and plain otherwise."""

    def __init__(self, stream: TextIO, look: Look | None = None) -> None:
        self.stream = stream
        self.look = look or Look()

    def restyle(self, look: Look) -> None:
        """Switch to another language and theme."""
        self.look = look
        if self.is_terminal:
            self.console.push_theme(look.rich_theme())

    @property
    def is_terminal(self) -> bool:
        return self.stream.isatty()

    @cached_property
    def console(self) -> "Console":
        from rich.console import Console  # A single run in a pipeline should not pay for this.

        return Console(
            file=self.stream,
            force_terminal=self.is_terminal,
            theme=self.look.rich_theme(),
            markup=False,
            emoji=False,
            highlight=False,
        )

    def say(self, text: str = "", role: str | None = None) -> None:
        """Print a line, translated, in the style of a theme role."""
        line = self.look.words(text)
        if self.is_terminal:
            self.console.print(line, style=role, soft_wrap=True)
        else:
            print(line, file=self.stream, flush=True)

    def markdown(self, text: str) -> None:
        """Print markdown: rendered on a terminal, and as its source elsewhere."""
        if self.is_terminal:
            from agentkit.terminal.drawing import markdown

            self.console.print(markdown(text))
        else:
            print(inert(text), file=self.stream, flush=True)

    def table(self, headings: list[str], rows: list[list[str]]) -> None:
        self.columns([headings, *rows], has_headings=True)

    def columns(self, rows: list[list[str]], *, has_headings: bool = False) -> None:
        """Aligned columns. On a terminal the last one is cut to fit, and elsewhere kept whole."""
        from rich.cells import cell_len, set_cell_size

        table = [self._one_line_cells(row) for row in rows]
        widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
        for index, row in enumerate(table):
            padded = map(set_cell_size, row[:-1], widths)
            line = "  ".join([*padded, row[-1]]).rstrip()
            if self.is_terminal:
                style = "muted" if has_headings and index == 0 else None
                self.console.print(line, style=style, no_wrap=True, overflow="ellipsis")
            else:
                print(line, file=self.stream)

    def _one_line_cells(self, row: list[str]) -> list[str]:
        return [" ".join(self.look.words(cell).split()) for cell in row]
