"""What each key does in the live view."""

from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from agentkit.chat.input_line import InputLine
from agentkit.i18n import _


def key_help() -> dict[str, str]:
    """Each key, with its line in /help."""
    return {
        "Alt+Enter, Ctrl+J": _("Start a new line"),
        "Tab": _("Complete a /command or an @file, which is sent along"),
        "Ctrl+R": _("Search what you have typed before"),
        "Esc": _("Interrupt the agent"),
        "Shift+Tab": _("Switch the mode"),
        "Ctrl+O": _("Show more or less of tool calls"),
        "Ctrl+D": _("Leave"),
    }


def bindings(line: InputLine) -> KeyBindings:
    """Bind each key to its action on the input line."""
    keys = KeyBindings()
    is_choosing = Condition(lambda: line.is_choosing)
    is_empty = Condition(lambda: not line.buffer.text)
    is_completing = Condition(lambda: line.buffer.complete_state is not None)
    is_typing = ~is_searching

    keys.add("enter", filter=is_typing)(lambda event: line.submit())
    keys.add("escape", "enter", filter=is_typing)(_new_line)
    keys.add("c-j", filter=is_typing)(_new_line)
    keys.add("escape", filter=is_typing)(lambda event: line.back_out())
    keys.add("c-c", filter=is_typing)(lambda event: line.cancel())
    keys.add("c-d", filter=is_typing & is_empty)(lambda event: line.leave())
    keys.add("c-o")(lambda event: line.next_level())
    keys.add("s-tab", filter=~is_completing)(lambda event: line.next_mode())
    keys.add("up", filter=is_choosing)(lambda event: line.step_choice(-1))
    keys.add("down", filter=is_choosing)(lambda event: line.step_choice(1))
    keys.add("tab", filter=is_typing)(_complete)
    return keys


def _new_line(event: KeyPressEvent) -> None:
    event.current_buffer.insert_text("\n")


def _complete(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    if buffer.complete_state:
        buffer.complete_next()
    else:
        buffer.start_completion(insert_common_part=True)
