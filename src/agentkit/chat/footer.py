"""The lines around the input, which are drawn again on every frame."""

import time
from collections.abc import Callable, Iterable, Sequence

from prompt_toolkit.formatted_text import ANSI
from rich.console import Console, Group, RenderableType
from rich.text import Text

from agentkit.asking import Question
from agentkit.chat.view import Line
from agentkit.i18n import _
from agentkit.terminal.theme import Look
from agentkit.terminal.wording import how_to_answer, option_lines

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_OPTIONS_SHOWN = 10
_QUEUED_SHOWN = 3


def as_ansi(console: Console, drawn: Iterable[RenderableType], max_lines: int) -> ANSI:
    """Render with rich, and return the last lines as text that prompt_toolkit can place."""
    with console.capture() as captured:
        console.print(Group(*drawn))
    lines = captured.get().removesuffix("\n").split("\n")
    return ANSI("\n".join(lines[-max_lines:]))


def activity(action: str, look: Look) -> Text:
    """A spinner, with what the agent is doing now."""
    frame = _SPINNER[int(time.monotonic() * 10) % len(_SPINNER)]
    hint = f"  {look.words(_('Esc interrupts'))}"
    return _line((f"{frame} ", "accent"), (look.words(action), "none"), (hint, "muted"))


def queued(lines: Sequence[Line], scrub: Callable[[str], str], look: Look) -> list[Text]:
    """A one-line preview of each of the latest queued messages."""
    drawn = []
    for line in lines[-_QUEUED_SHOWN:]:
        start = scrub(line.text)[:200]
        preview = " ".join(start.split())
        label = look.words(_("Queued: {text}", text=preview))
        drawn.append(_line((label, "muted")))
    return drawn


def choices(question: Question, typed: str, look: Look) -> list[Text]:
    """A question's options, with those whose numbers are typed highlighted.

    They stay in view however long the question above them is. A long list scrolls to the number
    that was typed last.
    """
    lines = option_lines(question, look)
    picked = typed.replace(",", " ").split()
    centred_start = _last_number(picked) - _OPTIONS_SHOWN // 2
    start = max(0, min(centred_start, len(lines) - _OPTIONS_SHOWN))
    end = start + _OPTIONS_SHOWN
    drawn = []
    for number, line in enumerate(lines[start:end], start + 1):
        if str(number) in picked:
            drawn.append(Text(f"›{line[1:]}", "accent"))
        else:
            drawn.append(Text(line))
    if end < len(lines):
        drawn.append(Text("  ↓", "muted"))
    for hint in how_to_answer(question):
        drawn.append(Text(look.words(hint), "muted"))
    return drawn


def _last_number(words: list[str]) -> int:
    """The last word as an option's number, or 0 if it cannot be one."""
    if words and words[-1].isdecimal() and len(words[-1]) < 5:
        return int(words[-1])
    return 0


def _line(*parts: tuple[str, str]) -> Text:
    """Join pairs of text and style into one line that is cut to fit."""
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")
