"""`[rules]`: which calls are denied, asked about or allowed, whatever the mode says."""

import json
import re
import shlex
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from agentkit.spec.tables import Table

if TYPE_CHECKING:
    from agentkit.spec.conditions import Condition

_SHELL_SYNTAX = re.compile(r"[;&|<>$`()*\n\\]")
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


class Rule(Table):
    """A rule that covers only some calls of a tool."""

    tool: str = Field(min_length=1)
    """A name or a glob."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    """For each argument that matters: a JSON Schema, or a value that it must equal."""
    prefix: str | None = None
    """For Bash: the first words of the command."""
    times: int | None = Field(default=None, gt=0, strict=True)
    """How many calls it allows in one run."""
    after_untrusted: bool = False
    """Whether it allows calls even once the run has read a stranger's text."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "(" in self.tool:
            raise ValueError(f"{self.tool}: give the tool's name alone, and then `arguments`")
        if self.prefix is not None:
            _check_prefix(self.prefix, self.tool)
        self.conditions  # noqa: B018 (building them finds their mistakes)
        return self

    @model_serializer(mode="wrap")
    def _without_defaults(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Trust keeps a digest of this, which a field that is added later must not change."""
        return {key: value for key, value in dump(self).items() if value}

    @cached_property
    def conditions(self) -> "dict[str, Condition]":
        """What each of the named arguments must be."""
        if not self.arguments:
            return {}
        from agentkit.spec.conditions import Condition  # It imports jsonschema, which is slow.

        conditions = {}
        for name, written in self.arguments.items():
            try:
                conditions[name] = Condition(written)
            except ValueError as mistake:
                raise ValueError(f"the rule for {self.tool}, on {name}: {mistake}") from None
        return conditions

    @cached_property
    def prefix_words(self) -> list[str]:
        return shlex.split(self.prefix or "")

    @cached_property
    def key(self) -> str:
        """What a run counts its uses under. A change of `times` alone keeps the count."""
        return json.dumps([self.tool, self.prefix_words, self.arguments], sort_keys=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash(self.key)


def whole_tool(name: str) -> str:
    """Other hosts limit part of a tool, as in `Bash(rm:*)`. Here that limits all of it."""
    return name.partition("(")[0].strip()


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | dict | Rule) else value


def _as_entry(value: object) -> object:
    """Read a table as a table only, so that a mistake in it is not reported as two."""
    if isinstance(value, dict):
        return Rule.model_validate(value)
    if isinstance(value, str | int | float | Rule) and not isinstance(value, bool):
        return value
    raise ValueError('an entry is a name, or a table such as { tool = "order", times = 3 }')


def _as_limit(entry: str | Rule) -> str | Rule:
    return whole_tool(entry) if isinstance(entry, str) else entry


_Entry = Annotated[str | Rule, BeforeValidator(_as_entry)]
_Limits = Annotated[
    tuple[Annotated[_Entry, AfterValidator(_as_limit)], ...], BeforeValidator(_as_list)
]


class Rules(Table):
    """What overrides the mode. An entry is a glob on tool names, or a `Rule`."""

    deny: _Limits = ()
    ask: _Limits = ()
    allow: Annotated[tuple[_Entry, ...], BeforeValidator(_as_list)] = ()

    @model_validator(mode="before")
    @classmethod
    def _refuse_the_setting(cls, table: object) -> object:
        if isinstance(table, dict) and "after_untrusted" in table:
            raise ValueError("after_untrusted is a setting of its own. Move it above [rules]")
        return table

    @field_validator("deny", "ask")
    @classmethod
    def _check_limits(
        cls, entries: tuple[str | Rule, ...], info: ValidationInfo
    ) -> tuple[str | Rule, ...]:
        for rule in entries:
            if isinstance(rule, str):
                continue
            if rule.times or rule.after_untrusted:
                raise ValueError(
                    f"the rule for {rule.tool}: times and after_untrusted are for allow"
                )
            if rule.prefix and info.field_name == "deny":
                raise ValueError(
                    "a prefix cannot deny, since a shell has many ways to spell one command. "
                    "Put it under ask, or allow only the prefixes that you want"
                )
        return entries


def tool_of_rule(entry: str | Rule) -> str:
    """The name or glob that an entry is about."""
    return entry if isinstance(entry, str) else entry.tool


def is_for_every_call(entry: str | Rule) -> bool:
    return isinstance(entry, str) or not (entry.arguments or entry.prefix)


def as_toml(value: object) -> str:
    """An entry, or any JSON value but null, as TOML on one line."""
    if isinstance(value, Rule):
        value = value.model_dump()
    if isinstance(value, dict):
        pairs = []
        for key, member in value.items():
            name = key if _BARE_KEY.fullmatch(key) else as_toml(key)
            pairs.append(f"{name} = {as_toml(member)}")
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    return "".join(map(_escaped, json.dumps(value, ensure_ascii=False)))


def _escaped(character: str) -> str:
    """So that a person sees all that a rule says."""
    return character if character.isprintable() else f"\\U{ord(character):08X}"


def _check_prefix(prefix: str, tool: str) -> None:
    if tool != "Bash":
        raise ValueError(f"the rule for {tool}: prefix is only for Bash. Use `arguments`")
    try:
        words = shlex.split(prefix)
    except ValueError:
        words = []
    if not words or _SHELL_SYNTAX.search(prefix):
        raise ValueError(
            f"{as_toml(prefix)} is no prefix. Give the first words of one command, such as "
            '"git status", with no wildcard or other shell syntax'
        )
