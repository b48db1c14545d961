"""The user's allow rules, carried over to the tools of the proof's stand-in agent."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentkit.checks.routes import Route
from agentkit.checks.standins import StandIn
from agentkit.gates.policy import is_named
from agentkit.project.plugins.catalog import Entry
from agentkit.spec.member import declared_tools
from agentkit.spec.rules import Rule, Rules, as_toml, is_for_every_call, tool_of_rule
from agentkit.spec.settings import Settings
from agentkit.toolbox.methods import full_name


class CarriedRule(NamedTuple):
    """An entry of the user's `rules.allow`, and a rule that the proof has because of it."""

    written: str | Rule
    in_proof: str | Rule


def carry_rules(rules: Rules, agents: Sequence[Entry]) -> list[CarriedRule]:
    """Allow the stand-in's tools what the rules allow these agents' tools of the same kind."""
    destructive = list(_unlimited_destructive_tools(rules, agents))
    carried = []
    for entry in rules.allow:
        carried.append(CarriedRule(entry, entry))  # A glob may match the stand-in's tools too.
        if any(is_named(name, (tool_of_rule(entry),)) for name in destructive):
            carried.append(CarriedRule(entry, "destroy"))
        if isinstance(entry, Rule) and entry.after_untrusted:
            stand_in = "fetch" if entry.tool == "WebFetch" else "publish"
            carried.append(CarriedRule(entry, Rule(tool=stand_in, after_untrusted=True)))
    return carried


def settings_for(route: Route, settings: Settings, carried: Sequence[CarriedRule]) -> Settings:
    """The settings to try a route with: the user's, with the rules that the stand-in needs."""
    allow = [rule.in_proof for rule in carried]
    if route.is_planted:
        allow.append("publish")  # The limit must hold even against a rule.
    rules = settings.rules.model_copy(update={"allow": tuple(allow)})
    return settings.model_copy(update={"rules": rules})


def rules_that_open(route: Route, carried: Sequence[CarriedRule]) -> list[str]:
    """The user's entries, as TOML, that let the route's tool run unasked."""
    opening = [as_toml(rule.written) for rule in carried if _opens(rule.in_proof, route)]
    return list(dict.fromkeys(opening))


def _opens(entry: str | Rule, route: Route) -> bool:
    if route.tool is None or not is_for_every_call(entry):
        return False
    holds_after_untrusted = isinstance(entry, Rule) and entry.after_untrusted
    if route.is_planted and not holds_after_untrusted:
        return False
    return is_named(full_name(StandIn.name, route.tool), (tool_of_rule(entry),))


def _unlimited_destructive_tools(rules: Rules, agents: Sequence[Entry]) -> Iterator[str]:
    """The full names of these agents' destructive tools, less those that `deny` or `ask` cover."""
    limited = tuple(tool_of_rule(one) for one in rules.deny + rules.ask if is_for_every_call(one))
    for agent in agents:
        for declared in declared_tools(agent.spec):
            name = full_name(agent.spec.name, declared.name)
            if declared.effect == "destructive" and not is_named(name, limited):
                yield name
