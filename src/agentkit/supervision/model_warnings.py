"""Warnings about a model that does not do as the settings or the tools expect."""

import re
from collections.abc import Iterable, Iterator

from agentkit.engine.models import KnownModel
from agentkit.i18n import _
from agentkit.project.setup import Setup

# How the chat templates of open models mark a call, or else how its JSON begins.
_CALL_AS_TEXT = re.compile(
    r"""^[ \t]*(<\|?tool_call\|?>|\[TOOL_CALLS\]|<function=|<\|python_tag\|>"""
    r"""|\[?\{\s*"name":\s*"[\w-]+",\s*"(arguments|parameters)":|\[?\{\s*"arguments":)""",
    re.MULTILINE,
)


def thinking_warnings(setup: Setup, known: Iterable[KnownModel]) -> Iterator[str]:
    """A warning if `thinking_tokens` is set, and will have no effect."""
    settings = setup.settings
    if settings.thinking_tokens is None:
        return
    is_ignored = settings.provider.kind == "openai"
    for model in known:
        if settings.model not in (model.alias, model.name):
            continue
        if settings.thinking_tokens == 0:
            is_ignored |= not model.can_stop_thinking
        else:
            is_ignored |= model.sets_own_thinking
    if is_ignored:
        yield _("{model} ignores thinking_tokens. Set `effort` instead.", model=settings.model)


def template_warnings(setup: Setup, answer: str) -> Iterator[str]:
    """A warning if the answer is a tool call that the server did not recognise."""
    if setup.credentials.service == "server" and _CALL_AS_TEXT.search(answer):
        yield _(
            "The model wrote a tool call as text, so that call was not run. If it often does, "
            "its server needs a chat template and a parser for this model's calls."
        )
