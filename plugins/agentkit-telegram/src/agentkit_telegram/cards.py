"""How a question looks: its text, and its buttons."""

from telegram import InlineKeyboardButton, InlineKeyboardMarkup
from telegram.constants import InlineKeyboardMarkupLimit

from agentkit import Question
from agentkit.extending import inert
from agentkit_telegram.store import Posting
from agentkit_telegram.text import Block

DONE = "done"

_MOST_OPTIONS = InlineKeyboardMarkupLimit.TOTAL_BUTTON_NUMBER - 1
_LABEL_LENGTH = 60


def blocks(question: Question) -> list[Block]:
    """All of it, however long: a person must see what they allow."""
    title = f"{question.subagent}: {question.title}" if question.subagent else question.title
    shown = [Block(inert(title), "b"), Block(inert(question.detail), "pre")]
    if question.kind == "choice":
        options = (f"{number}. {option}" for number, option in enumerate(question.options, 1))
        shown += [Block(inert("\n".join(options))), Block(_hint(question), "i")]
    return shown


def buttons(question: Question, posting: Posting) -> InlineKeyboardMarkup | None:
    labels = {}
    for number, option in enumerate(question.options[:_MOST_OPTIONS], 1):
        label = f"{number}. {option}" if question.kind == "choice" else option
        label = label if len(label) <= _LABEL_LENGTH else f"{label[: _LABEL_LENGTH - 1]}…"
        labels[str(number)] = f"✓ {label}" if number in posting.picked else label
    if not labels:
        return None
    if question.multiple:
        labels[DONE] = "Done"
    return InlineKeyboardMarkup.from_column(
        [
            InlineKeyboardButton(label, callback_data=f"{posting.key}:{choice}")
            for choice, label in labels.items()
        ]
    )


def read_press(data: str | None) -> tuple[str, str]:
    """A posting's key, and an option's number or `DONE`."""
    key, _, choice = (data or "").partition(":")
    return key, choice


def _hint(question: Question) -> str:
    if not question.options:
        return "Reply to this message."
    pick = "Pick any and press Done" if question.multiple else "Pick one"
    return f"{pick}, or reply to this message with a number or your own words."
