"""Letting a person at a terminal change a call's arguments before they approve it."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from agentkit.arguments import is_mistyped_change, parse_changes
from agentkit.asking import Answer, Question, is_refusal
from agentkit.errors import UsageError, describe
from agentkit.i18n import _

_SET = re.compile(r"\s*set\s+([^\s=]+)\s*=\s*(.*?)\s*", re.IGNORECASE | re.DOTALL)


async def ask_allowing_changes(
    question: Question,
    ask: Callable[[Question], Awaitable[Answer]],
    say: Callable[[str, str], None],
) -> Answer:
    """Ask until the reply is not `set NAME=VALUE`. A yes then carries the changes made so far.

    `say` shows a line, in the style of a role.
    """
    changes: dict[str, Any] = {}
    while True:
        answer = await ask(question)
        setting = _SET.fullmatch(answer.text)
        if setting is None and is_mistyped_change(question, answer.text):
            say(_("To change an argument first, type: set NAME=VALUE"), "error")
            continue
        if setting is None or question.schema is None:
            break
        try:
            changes |= parse_changes(question, [f"{setting[1]}={setting[2]}"])
        except UsageError as mistake:
            say(describe(mistake), "error")
            continue
        listed = [f"{key}={json.dumps(new, ensure_ascii=False)}" for key, new in changes.items()]
        say(_("A yes now runs it with {changes}", changes=", ".join(listed)), "accent")
    if changes and not is_refusal(question, answer):
        return replace(answer, arguments=changes)
    return answer
