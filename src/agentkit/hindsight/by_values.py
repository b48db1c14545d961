"""The narrowest rules on a tool's arguments that cover its yeses and none of its noes."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from agentkit.gates.similar import is_amount, is_prose
from agentkit.hindsight.examples import (
    MIN_YESES,
    Cluster,
    Example,
    Subject,
    grouped,
    identity,
    left_over,
)
from agentkit.spec.rules import Rule

MAX_CHOICES = 5
"""How many values an `enum` may have."""

_Examples = Sequence[Example]
_Key = Callable[[Example], Hashable]


class ByValues:
    """Finds one tool's rules. Each argument is an amount, prose, or else one of a few choices.

    Calls with the same choices get a rule of their own if they are enough, and the others share
    one. A group whose rule would cover a no is split. The noes are split with it, so that each is
    held against few rules.
    """

    def __init__(
        self,
        subject: Subject,
        yeses: _Examples,
        parameters: Sequence[str],
        *,
        only_choices: bool = False,
    ) -> None:
        self._subject = subject
        self._yeses = yeses
        names = dict.fromkeys(parameters)
        for yes in yeses:
            names.update(dict.fromkeys(yes.arguments))
        self._names = list(names)
        self._amounts = []
        self._prose = []
        self._choices = []
        for name in names:
            given = [value for value in _values(yeses, name) if value is not None]
            if given and all(is_amount(name, value) for value in given):
                self._amounts.append(name)
            elif _is_mostly_prose(given) and not only_choices:
                self._prose.append(name)
            else:
                self._choices.append(name)

    def clusters(self, noes: _Examples) -> list[Cluster]:
        clusters = []
        for yeses, own_noes in _large_groups(
            self._yeses, noes, self._choices, _key_of(self._choices)
        ):
            clusters += self._cover(yeses, own_noes)
        return clusters + self._cover(left_over(self._yeses, clusters), noes)

    def _cover(self, yeses: _Examples, noes: _Examples) -> list[Cluster]:
        if len(yeses) < MIN_YESES:
            return []
        for name in self._choices:
            if _distinct_count(yeses, name) > MAX_CHOICES:
                return self._cover(_most_repeated(yeses, name), noes)
        conditions = {name: self._condition(name, _values(yeses, name)) for name in self._names}
        rule = Rule(tool=self._subject.name, arguments=conditions)
        noes = [no for no in noes if self._subject.may_allow(rule, no)]
        if not noes:
            return [Cluster(rule, yeses)]

        best: list[tuple[_Examples, _Examples]] = []
        for name in self._names:
            parts = list(_large_groups(yeses, noes, [name], self._key_that_avoids(noes, name)))
            is_split = all(len(part) < len(yeses) for part, _noes in parts)
            if is_split and _split_score(parts) > _split_score(best):
                best = parts
        clusters = []
        for part, own_noes in best:
            clusters += self._cover(part, own_noes)
        return clusters

    def _key_that_avoids(self, noes: _Examples, name: str) -> _Key:
        """A way to group calls by one argument, which sets them apart from the noes if it can."""
        by_value = _key_of([name])
        if name in self._prose:
            return by_value
        refused = _values([no for no in noes if name not in no.unknown], name)
        if name in self._choices:
            taken = set(map(identity, refused))

            def refused_choice(one: Example) -> Hashable:
                """The choices that were never refused stay together, under None."""
                return by_value(one) if identity(one.arguments.get(name)) in taken else None

            return refused_choice
        bounds = sorted(value for value in refused if value is not None)

        def place_among_refused_amounts(one: Example) -> Hashable:
            value = one.arguments.get(name)
            if value is None:
                return None
            return bisect_left(bounds, value), bisect_right(bounds, value)

        return place_among_refused_amounts

    def _condition(self, name: str, values: list[Any]) -> Any:
        """The narrowest that all the values meet."""
        by_identity = {identity(value): value for value in values}
        distinct = [by_identity[key] for key in sorted(by_identity)]
        given = [value for value in distinct if value is not None]
        if len(distinct) == 1 and not (isinstance(distinct[0], dict) or _has_null(distinct[0])):
            return distinct[0]
        if len(given) > 1 and name in self._amounts:
            options = [{"minimum": min(given), "maximum": max(given)}]
        elif len(given) > 1 and name in self._prose:
            options = [{"type": "string"}]
        elif len(given) > 1 and not _has_null(given):
            options = [{"enum": given}]
        else:
            options = [_equal_to(value) for value in given]
        if len(given) < len(distinct):
            options.append({"type": "null"})
        return options[0] if len(options) == 1 else {"anyOf": options}


def _large_groups(
    yeses: _Examples, noes: _Examples, names: Sequence[str], key: _Key
) -> Iterator[tuple[_Examples, _Examples]]:
    """Each large enough group of yeses, with the noes that may belong to it.

    `key` groups them by the arguments in `names`.
    """
    unsure = [no for no in noes if no.unknown.intersection(names)]
    sure = grouped([no for no in noes if no.unknown.isdisjoint(names)], key)
    for value, group in grouped(yeses, key).items():
        if len(group) >= MIN_YESES:
            yield group, sure.get(value, []) + unsure


def _split_score(parts: Sequence[tuple[_Examples, _Examples]]) -> tuple[int, int]:
    """How many yeses a split frees of every no, and how many it keeps."""
    freed = sum(len(yeses) for yeses, noes in parts if not noes)
    return freed, sum(len(yeses) for yeses, _noes in parts)


def _key_of(names: Sequence[str]) -> _Key:
    return lambda example: identity([example.arguments.get(name) for name in names])


def _values(examples: _Examples, name: str) -> list[Any]:
    return [example.arguments.get(name) for example in examples]


def _distinct_count(examples: _Examples, name: str) -> int:
    return len(set(map(identity, _values(examples, name))))


def _most_repeated(yeses: _Examples, name: str) -> list[Example]:
    """Those with the few values that come most often, where an `enum` cannot have all."""
    counts = Counter(map(identity, _values(yeses, name)))
    kept = {value for value, count in counts.most_common(MAX_CHOICES) if count > 1}
    return [yes for yes in yeses if identity(yes.arguments.get(name)) in kept]


def _is_mostly_prose(values: list[Any]) -> bool:
    is_text = all(isinstance(value, str) for value in values)
    return is_text and 2 * sum(map(is_prose, values)) > len(values)


def _has_null(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_null, value.values()))
    if isinstance(value, list):
        return any(map(_has_null, value))
    return value is None


def _equal_to(value: Any) -> dict[str, Any]:
    """A schema for that value alone. TOML has no null, so one that holds any is spelt out."""
    if value is None:
        return {"type": "null"}
    if not _has_null(value):
        return {"const": value}
    if isinstance(value, list):
        items = [_equal_to(item) for item in value]
        return {"prefixItems": items, "minItems": len(items), "maxItems": len(items)}
    members = {key: _equal_to(member) for key, member in value.items()}
    return {"properties": members, "required": list(members), "additionalProperties": False}
