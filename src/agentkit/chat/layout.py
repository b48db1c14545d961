"""The prompt_toolkit layout of the live view."""

from collections.abc import Callable

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.layout import (
    BufferControl,
    CompletionsMenu,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    Window,
)
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar

# Use the terminal's own colours: prompt_toolkit's grey menus assume a dark background.
MENU_STYLE = {
    "completion-menu": "bg:default fg:default",
    "completion-menu.completion.current": "bg:default fg:default reverse",
    "completion-menu.meta.completion": "bg:default fg:default",
    "completion-menu.meta.completion.current": "bg:default fg:default",
}


def build_layout(
    buffer: Buffer, above: Callable[[], ANSI], mark: Callable[[], ANSI], below: Callable[[], ANSI]
) -> tuple[Layout, Style]:
    """Stack the input between the text `above` and `below` it, with `mark` as its prompt."""

    def line_prefix(line_number: int, wrap_count: int) -> ANSI | str:
        if line_number == 0 and wrap_count == 0:
            return mark()
        return "  "

    search = SearchToolbar(ignore_case=True)
    entry = Window(
        BufferControl(buffer, search_buffer_control=search.control, preview_search=True),
        get_line_prefix=line_prefix,
        wrap_lines=True,
        dont_extend_height=True,
        height=Dimension(min=1, max=8),
    )
    top = Window(FormattedTextControl(above), dont_extend_height=True)
    bottom = Window(FormattedTextControl(below), dont_extend_height=True)
    parts = HSplit([top, entry, search, CompletionsMenu(max_height=6), bottom])
    return Layout(parts, focused_element=entry), Style.from_dict(MENU_STYLE)
