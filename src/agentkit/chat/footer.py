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


def as_ansi(console: Console, drawn: Iterable[RenderableType], most_lines: int) -> ANSI:
    """The last lines of a drawing, for prompt_toolkit to place."""
    with console.capture() as captured:
        console.print(Group(*drawn))
    return ANSI("\n".join(captured.get().removesuffix("\n").split("\n")[-most_lines:]))


def activity(action: str, look: Look) -> Text:
    frame = _SPINNER[int(time.monotonic() * 10) % len(_SPINNER)]
    hint = f"  {look.words(_('Esc interrupts'))}"
    return _line((f"{frame} ", "accent"), (look.words(action), "none"), (hint, "muted"))


def queued(lines: Sequence[Line], scrub: Callable[[str], str], look: Look) -> list[Text]:
    texts = (" ".join(scrub(line.text)[:200].split()) for line in lines[-_QUEUED_SHOWN:])
    return [_line((look.words(_("Queued: {text}", text=text)), "muted")) for text in texts]


def choices(question: Question, typed: str, look: Look) -> list[Text]:
    """The options, kept in view whatever the length of the question above them."""
    lines, picked = option_lines(question, look), typed.replace(",", " ").split()
    current = int(picked[-1]) if picked and picked[-1].isdecimal() and len(picked[-1]) < 5 else 0
    start = max(0, min(current - _OPTIONS_SHOWN // 2, len(lines) - _OPTIONS_SHOWN))
    drawn = [
        Text(f"›{line[1:]}", "accent") if str(number) in picked else Text(line)
        for number, line in list(enumerate(lines, 1))[start : start + _OPTIONS_SHOWN]
    ]
    if start + _OPTIONS_SHOWN < len(lines):
        drawn.append(Text("  ↓", "muted"))
    return [*drawn, Text(look.words(how_to_answer(question)), "muted")]


def _line(*parts: tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")
