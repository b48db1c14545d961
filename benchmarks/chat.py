"""What it costs to draw one chunk of a streamed reply, as the reply grows to 200 KB."""

import io
import statistics
import time

from rich.console import Console, Group

from agentkit.chat.transcript import Transcript
from agentkit.events import Text
from agentkit.terminal.theme import Look

CHUNK = 100
SHAPES = {
    "paragraphs": ("", "Some **bold** words. " * 20 + "\n\n"),
    "one paragraph": ("", "word "),
    "one code block": ("```python\n", "total = total + 1\n"),
}


def chunk_times(text):
    """With a frame for every chunk, where the chat draws at most 33 a second."""
    transcript = Transcript(Look())
    console = Console(file=io.StringIO(), force_terminal=True, width=80, theme=Look().rich_theme())
    for start in range(0, len(text), CHUNK):
        began = time.process_time()
        transcript.show(Text(text=text[start : start + CHUNK]))
        console.print(Group(*transcript.take(), *transcript.in_motion()))
        yield (time.process_time() - began) * 1000


def main():
    for name, (opening, unit) in SHAPES.items():
        times = list(chunk_times(opening + unit * (200_000 // len(unit))))
        first, last = statistics.mean(times[:200]), statistics.mean(times[-200:])
        print(f"{name:15} first 20 KB {first:.1f} ms, last 20 KB {last:.1f} ms")


if __name__ == "__main__":
    main()
