"""The question of which model to use."""

import re
from collections.abc import Collection

from agentkit.i18n import _
from agentkit.terminal.prompts import Prompts

_MOST_IN_A_MENU = 15
_TYPE_A_NAME = ""  # No model has this name.
_CLAUDE_ALIAS = r"(haiku|sonnet|opus|opusplan|fable)(\[1m\])?"


def is_claude(model: str) -> bool:
    """Whether a name is one of Claude's, however a proxy spells it."""
    return "claude" in model.lower() or re.fullmatch(_CLAUDE_ALIAS, model) is not None


def ask_model(listed: Collection[str], current: str, prompts: Prompts) -> str:
    """Ask for one of the listed models, or for any other name. `current` is the default."""
    names = sorted(listed, key=str.casefold)
    if len(names) > _MOST_IN_A_MENU:
        return _search(names, current, prompts)
    if names:
        choices = {name: name for name in names}
        if current:
            choices.setdefault(current, current)
        choices[_TYPE_A_NAME] = _("Type another name")
        choice = prompts.select(_("Which model?"), choices, current or None)
        if choice != _TYPE_A_NAME:
            return choice
    return prompts.text(_("The model's name there:"), current, _check_name)


def _search(names: list[str], current: str, prompts: Prompts) -> str:
    """Ask for a name, under which a menu narrows as the person types."""
    question = _("Which model? Type to search all {count}:", count=len(names))
    while True:
        name = prompts.text(question, current, _check_name, names)
        if name in names or name == current:
            return name
        # Enter after half a name must not save the half.
        doubt = _("The server does not list {name}. Use it anyway?", name=name)
        if prompts.confirm(doubt, default=False):
            return name


def _check_name(name: str) -> str | None:
    if not name:
        return _("A value is needed.")
    return None
