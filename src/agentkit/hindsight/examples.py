"""The yeses and noes that a suggested rule is drawn from."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from agentkit.gates.policy import Call, Policy
from agentkit.gates.rules import Matcher
from agentkit.spec.rules import Rule

MIN_YESES = 5
"""How many questions a rule must have spared."""

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Example:
    """A call that a person was asked about."""

    run: str
    arguments: dict[str, Any]
    """As the tool gets them."""
    unknown: frozenset[str] = frozenset()
    """The arguments that may have had any value. Only a no has such."""
    is_destructive: bool = False


@dataclass(frozen=True)
class Cluster:
    """A rule, and the yeses that it was drawn from."""

    rule: Rule
    yeses: Sequence[Example]


@dataclass(frozen=True)
class Subject:
    """The tool that rules are sought for."""

    full_name: str
    name: str
    """What to call it in a rule."""
    policy: Policy

    def may_allow(self, rule: Rule, example: Example) -> bool:
        """Whether the gate would match the rule, for some values of the unknown arguments."""
        if example.unknown:
            known = {name: rule.arguments[name] for name in rule.arguments.keys() - example.unknown}
            prefix = None if "command" in example.unknown else rule.prefix
            rule = Rule(tool=rule.tool, arguments=known, prefix=prefix)
        policy = replace(self.policy, received=lambda call: call.arguments)
        return any(Matcher(Call("", self.full_name, example.arguments), policy).allowing([rule]))


def grouped(examples: Iterable[Example], key: Callable[[Example], Key]) -> dict[Key, list[Example]]:
    groups = defaultdict(list)
    for example in examples:
        groups[key(example)].append(example)
    return dict(groups)


def left_over(yeses: Iterable[Example], clusters: Iterable[Cluster]) -> list[Example]:
    """The yeses that are in none of the clusters."""
    covered: set[int] = set()
    for cluster in clusters:
        covered.update(map(id, cluster.yeses))  # Two yeses can be equal.
    return [yes for yes in yeses if id(yes) not in covered]


def identity(value: Any) -> str:
    """The same text for any two values that a rule takes as equal, such as 2 and 2.0."""

    def number(text: str) -> float:
        return int(float(text)) if float(text).is_integer() else float(text)

    return json.dumps(json.loads(json.dumps(value), parse_float=number), sort_keys=True)
