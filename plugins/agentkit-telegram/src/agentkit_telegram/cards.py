"""How a question looks: its text, and its buttons."""

from telegram import InlineKeyboardButton, InlineKeyboardMarkup
from telegram.constants import InlineKeyboardMarkupLimit

from agentkit import Question
from agentkit.extending import inert
from agentkit_telegram.store import Posting
from agentkit_telegram.text import Block, shorten

DONE = "done"
"""What the Done button carries in place of an option's number."""

_MAX_OPTIONS = InlineKeyboardMarkupLimit.TOTAL_BUTTON_NUMBER - 1  # One is kept for Done.
_LABEL_LENGTH = 60


def blocks(question: Question) -> list[Block]:
    """The question's whole text, however long: a person must see what they allow."""
    title = question.title
    if question.subagent:
        title = f"{question.subagent}: {title}"
    shown = [Block(inert(title), "b"), Block(inert(question.detail), "pre")]
    if question.kind == "choice":
        options = [f"{number}. {option}" for number, option in enumerate(question.options, 1)]
        shown.append(Block(inert("\n".join(options))))
        shown.append(Block(_hint(question), "i"))
    else:  # The fourth option states a rule, which its button would cut short.
        shown += [Block(inert(option)) for option in question.options[3:]]
    return shown


def buttons(question: Question, posting: Posting) -> InlineKeyboardMarkup | None:
    """A button for each option, and Done if several may be picked. None if it has no options."""
    if not question.options:
        return None
    column = []
    for number, option in enumerate(question.options[:_MAX_OPTIONS], 1):
        label = f"{number}. {option}" if question.kind == "choice" else option
        label = shorten(label, _LABEL_LENGTH)
        if number in posting.picked:
            label = f"✓ {label}"
        column.append(_button(label, posting, str(number)))
    if question.multiple:
        column.append(_button("Done", posting, DONE))
    return InlineKeyboardMarkup.from_column(column)


def read_press(data: str | None) -> tuple[str, str]:
    """Split a pressed button's data into a posting's key, and an option's number or `DONE`."""
    key, _, choice = (data or "").partition(":")
    return key, choice


def _button(label: str, posting: Posting, choice: str) -> InlineKeyboardButton:
    return InlineKeyboardButton(label, callback_data=f"{posting.key}:{choice}")


def _hint(question: Question) -> str:
    """A line that says how to answer a choice."""
    if not question.options:
        return "Reply to this message."
    pick = "Pick any and press Done" if question.multiple else "Pick one"
    return f"{pick}, or reply to this message with a number or your own words."
