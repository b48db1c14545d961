"""A question that takes options or a person's own words: as a form, or as a message."""

from typing import Any

from acp import schema

from agentkit import Answer, Question
from agentkit_acp.editor import NoAnswerError
from agentkit_acp.text import escaped, one_line


def as_form(question: Question) -> schema.ElicitationSchema:
    options = []
    for number, label in enumerate(question.options, 1):
        options.append(schema.EnumOption(const=str(number), title=one_line(label)))
    fields: dict[str, Any] = {}
    if options and question.multiple:
        items = schema.TitledMultiSelectItems(any_of=options)
        fields["picked"] = schema.ElicitationMultiSelectPropertySchema(title="Options", items=items)
    elif options:
        fields["picked"] = schema.ElicitationStringPropertySchema(title="Options", one_of=options)
    fields["words"] = schema.ElicitationStringPropertySchema(title="In your own words")
    return schema.ElicitationSchema(type="object", properties=fields)


def read_form(question: Question, fields: dict[str, Any]) -> Answer:
    """The answer that a filled form gives. Raises `NoAnswerError` if it does not fit the form."""
    picked = fields.get("picked") or []
    if not isinstance(picked, list):
        picked = [picked]
    offered = [str(number) for number in range(1, len(question.options) + 1)]
    if any(value not in offered for value in picked):
        raise NoAnswerError
    numbers = [int(value) for value in picked]
    return Answer(picked=numbers, words=str(fields.get("words", "")))


def as_message(question: Question) -> str:
    """The question in markdown, for an editor that has no forms."""
    options = []
    for number, label in enumerate(question.options, 1):
        options.append(f"{number}. {escaped(one_line(label))}")
    hint = "Your next message is the answer."
    if options and question.multiple:
        hint = "Your next message is the answer: numbers such as `1 2`, or your own words."
    elif options:
        hint = "Your next message is the answer: a number, or your own words."
    paragraphs = [escaped(question.title), escaped(question.detail), "\n".join(options), hint]
    return "\n\n".join(filter(None, paragraphs))
