"""What each key does in the live view."""

from typing import TYPE_CHECKING

from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from agentkit.i18n import _

if TYPE_CHECKING:
    from agentkit.chat.live import LiveView


def key_help() -> dict[str, str]:
    return {
        "Alt+Enter, Ctrl+J": _("Start a new line"),
        "Tab": _("Complete a /command or an @file, which is sent along"),
        "Ctrl+R": _("Search what you have typed before"),
        "Esc": _("Interrupt the agent"),
        "Shift+Tab": _("Switch the mode"),
        "Ctrl+O": _("Show more or less of tool calls"),
        "Ctrl+D": _("Leave"),
    }


def bindings(view: "LiveView") -> KeyBindings:
    keys = KeyBindings()
    is_choosing = Condition(lambda: view.asking is not None and bool(view.asking.question.options))
    is_empty = Condition(lambda: not view.buffer.text)
    is_completing = Condition(lambda: view.buffer.complete_state is not None)
    typing = ~is_searching

    keys.add("enter", filter=typing)(lambda event: view.submit())
    keys.add("escape", "enter", filter=typing)(_new_line)
    keys.add("c-j", filter=typing)(_new_line)
    keys.add("escape", filter=typing)(lambda event: view.back_out())
    keys.add("c-c", filter=typing)(lambda event: view.cancel())
    keys.add("c-d", filter=typing & is_empty)(lambda event: view.leave())
    keys.add("c-o")(lambda event: view.next_level())
    keys.add("s-tab", filter=~is_completing)(lambda event: view.next_mode())
    keys.add("up", filter=is_choosing)(lambda event: view.step_choice(-1))
    keys.add("down", filter=is_choosing)(lambda event: view.step_choice(1))
    keys.add("tab", filter=typing)(_complete)
    return keys


def _new_line(event: KeyPressEvent) -> None:
    event.current_buffer.insert_text("\n")


def _complete(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    if buffer.complete_state:
        buffer.complete_next()
    else:
        buffer.start_completion(insert_common_part=True)
