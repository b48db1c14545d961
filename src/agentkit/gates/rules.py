"""Which rules a call matches. A doubt never allows it, and always counts against it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from agentkit.gates.policy import Call, Policy, is_named
from agentkit.spec.rules import Rule, tool_of_rule


class Matcher:
    """Holds one call against rules. Its arguments are worked out only if a rule needs them."""

    def __init__(self, call: Call, policy: Policy) -> None:
        self._call = call
        self._policy = policy

    def limiting(self, entries: Iterable[str | Rule]) -> str | Rule | None:
        """The first entry of `deny` or `ask` that could be about this call."""
        tool = self._call.tool
        for entry in _about([tool, self._policy.unprefixed.get(tool, tool)], entries):
            if isinstance(entry, str) or self._may_match(entry):
                return entry
        return None

    def allowing(self, entries: Iterable[str | Rule]) -> Iterator[Rule]:
        """Each entry of `allow` that is surely about this call. A name comes as a bare rule."""
        for entry in _about([self._call.tool], entries):
            if isinstance(entry, str):
                yield Rule.model_construct(tool=entry)
            elif self._surely_matches(entry):
                yield entry

    def _surely_matches(self, rule: Rule) -> bool:
        for name, condition in rule.conditions.items():
            if name in self._doubtful or not condition.holds(self._arguments.get(name)):
                return False
        if rule.prefix is None:
            return True
        return self._words[: len(rule.prefix_words)] == rule.prefix_words

    def _may_match(self, rule: Rule) -> bool:
        for name, condition in rule.conditions.items():
            if name not in self._doubtful and not condition.may_hold(self._arguments.get(name)):
                return False
        if rule.prefix is None:
            return True
        from agentkit.gates.commands import may_run  # Only a rule with a prefix needs the parser.

        return may_run(str(self._arguments.get("command")), rule.prefix_words)

    @cached_property
    def _arguments(self) -> Mapping[str, Any]:
        return self._policy.received(self._call)

    @cached_property
    def _doubtful(self) -> Collection[str]:
        return self._policy.doubtful(self._call)

    @cached_property
    def _words(self) -> list[str]:
        """Those of a Bash call that is one simple command. Any other has none."""
        from agentkit.gates.commands import simple_command

        return simple_command(str(self._arguments.get("command"))) or []


def _about(names: list[str], entries: Iterable[str | Rule]) -> Iterator[str | Rule]:
    """The entries that match a tool by one of its names."""
    for entry in entries:
        if any(is_named(name, (tool_of_rule(entry),)) for name in names):
            yield entry
