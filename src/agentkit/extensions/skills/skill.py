"""A skill or a command, and what its front matter says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agentkit.extending import Document, PluginFolder
from agentkit.extensions.skills.spelling import misspelt_keys

_MAX_DESCRIPTION = 1024
_MAX_LISTED = 1536
_VALID_NAME = r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*"
_TRUE = ("true", "yes", "on", "1")
_FALSE = ("false", "no", "off", "0")

# Each key that is not honoured, with what happens instead.
_UNUSED_KEYS = {
    "allowed-tools": "approves nothing: use rules.allow",
    "disallowed-tools": "takes no tool away: use disallowed_tools",
    "model": "is not honoured: the run's model is used",
    "effort": "is not honoured: the run's effort is used",
    "context": "is not honoured: the skill runs in the main conversation",
    "hooks": "is not honoured: hooks are never run",
    "paths": "is not honoured: the skill is always offered",
    "shell": "is not honoured: commands run in Bash",
}
_KEYS = (
    *("name", "description", "when_to_use", "argument-hint", "arguments", "agent", "mode"),
    *("disable-model-invocation", "user-invocable", "license", "compatibility", "metadata"),
    *_UNUSED_KEYS,
)
_USUAL_VALUES = ("inherit", "inline", "bash")


@dataclass(frozen=True)
class Skill:
    """A skill or a command: a markdown prompt that the model or the user can invoke."""

    plugin: PluginFolder
    name: str
    path: Path
    document: Document
    is_command: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.plugin.name}:{self.name}"

    @property
    def declared_name(self) -> str:
        """The front matter's name, which invokes it too. A command has only its file's."""
        if self.is_command:
            return self.name
        declared = str(self.document.get("name") or "").removeprefix(f"{self.plugin.name}:")
        return one_word(declared) or self.name

    @property
    def description(self) -> str:
        """The declared description, or else the body's first line, and then when to use it."""
        text = self.document.get("description") or self.document.body.partition("\n")[0]
        when = self.document.get("when_to_use") or ""
        return " ".join(f"{text} {when}".lstrip("# ").split())[:_MAX_LISTED]

    @property
    def help(self) -> str:
        """What a person sees beside its name."""
        hint = self.document.get("argument-hint")
        if isinstance(hint, list):  # YAML takes `[file]` for a list.
            hint = " ".join(f"[{item}]" for item in hint)
        if not hint:
            return self.description
        return f"{' '.join(str(hint).split())}  {self.description}"

    @property
    def argument_names(self) -> list[str]:
        declared = self.document.get("arguments") or []
        if isinstance(declared, list):
            return [str(name) for name in declared]
        return str(declared).replace(",", " ").split()

    @property
    def is_user_invocable(self) -> bool:
        return str(self.document.get("user-invocable")).lower() not in _FALSE

    @property
    def is_model_invocable(self) -> bool:
        return str(self.document.get("disable-model-invocation")).lower() not in _TRUE

    def unused(self) -> Iterator[str]:
        """What its front matter asks for in vain."""
        for key, outcome in _UNUSED_KEYS.items():
            value = self.document.get(key)
            if value and value not in _USUAL_VALUES:
                yield f"A skill's `{key}` {outcome}"

    def style_faults(self) -> Iterator[str]:
        """Where its front matter breaks the rules of the Agent Skills specification."""
        yield from misspelt_keys(self.path, self.document, _KEYS)
        if self.is_command:
            return
        name = self.document.fields.get("name")
        if name != self.name or not re.fullmatch(_VALID_NAME, str(name)):
            yield (
                f"{self.path}:{self.document.line_of('name')}: name should be its folder's, "
                "in up to 64 lowercase letters, digits and single hyphens."
            )
        description = str(self.document.fields.get("description") or "")
        if not 0 < len(description) <= _MAX_DESCRIPTION:
            line = self.document.line_of("description")
            yield f"{self.path}:{line}: description should have 1 to 1024 characters."


def one_word(name: str) -> str:
    """Make a name into one word, which can be typed as a slash command."""
    return re.sub(r"[^\w-]+", "-", name).strip("-")
