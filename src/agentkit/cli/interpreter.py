"""Two settings of CPython that make a command start sooner. Only the command line uses them."""

import gc
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Just over 128 KB, so that the block which holds such a frame has as much again to spare.
_FRAME_WORDS = 2**14 + 1


def delay_garbage_collection() -> None:
    """Raise the collector's threshold until its first collection.

    Start-up makes many objects and next to no garbage. A short run never collects at all.
    """
    usual = gc.get_threshold()

    def go_back_to_usual(phase: str, _info: object) -> None:
        if phase == "stop":
            gc.callbacks.remove(go_back_to_usual)
            gc.freeze()
            gc.set_threshold(*usual)

    gc.callbacks.append(go_back_to_usual)
    gc.set_threshold(400_000)


def with_room_on_the_stack(function: Callable[[], T]) -> T:
    """Call a function, with one large block of memory for the frames beneath it.

    CPython keeps frames in blocks of 16 KB, and maps and unmaps one each time that a call crosses
    the edge. Nested imports do that thousands of times. A large frame is given a large block.
    """

    def call() -> T:
        return function()

    call.__code__ = call.__code__.replace(co_stacksize=_FRAME_WORDS)
    return call()
