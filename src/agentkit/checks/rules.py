"""What `check` says of `[rules]`: those that can never match, each with the form to use."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from agentkit.gates.policy import is_named, short_name
from agentkit.gates.programs import runs_another
from agentkit.project.plugins.catalog import Catalog
from agentkit.project.setup import Setup
from agentkit.spec.agent import Finding
from agentkit.spec.member import declared_tools
from agentkit.spec.rules import Rule, as_toml, is_for_every_call, tool_of_rule
from agentkit.toolbox.assembly import Toolbox
from agentkit.toolbox.builtin import ENGINE_PARAMETERS
from agentkit.toolbox.methods import full_name
from agentkit.toolbox.rule_faults import tools_of_rule, why_it_misses
from agentkit.toolbox.tool import Tool

_OTHER_HOSTS_FORM = re.compile(r"(?P<tool>[^(]*)\((?P<part>.*?)(?::\*| \*|\*)?\)?")
_VERBS = {"deny": "denies", "ask": "asks about", "allow": "allows"}


def rule_findings(setup: Setup, toolbox: Toolbox) -> Iterator[Finding]:
    """A warning for each rule that cannot do what it seems to, and a line for each other table."""
    for kind, entries in setup.settings.rules:
        for entry in entries:
            tools = tools_of_rule(entry, [*toolbox.tools.values(), *toolbox.withheld])
            if problem := _problem(kind, entry, tools, setup):
                yield Finding("warning", f"rules.{kind}: {as_toml(entry)} {problem}")
            elif tools and isinstance(entry, Rule):
                yield Finding("ok", f"A rule {_VERBS[kind]} {as_toml(entry)}")


class RuleNames:
    """Finds the names in rules that match no tool of any agent. Agents often share rules."""

    def __init__(self, catalog: Catalog) -> None:
        self._named: dict[str, str] = {}
        """Each name, with the list that it is in."""
        self._tools = {"Bash", *ENGINE_PARAMETERS}
        self._knows_every_tool = True
        for entry in catalog.entries:
            for declared in declared_tools(entry.spec):
                self._tools.add(full_name(entry.spec.name, declared.name))

    def add(self, setup: Setup, toolbox: Toolbox, *, has_every_tool: bool) -> None:
        self._knows_every_tool &= has_every_tool
        for tool in (*toolbox.tools.values(), *toolbox.withheld):
            self._tools.update([tool.name, tool.unprefixed or tool.name])
        for kind, entries in setup.settings.rules:
            for entry in entries:
                self._named.setdefault(tool_of_rule(entry), kind)

    def findings(self) -> Iterator[Finding]:
        known = {short_name(name).lower(): short_name(name) for name in self._tools}
        for name, kind in self._named.items():
            if "(" in name or any(is_named(tool, (name,)) for tool in self._tools):
                continue
            problem = f"rules.{kind}: '{name}' names no tool."
            if kind != "allow" and name.lower() in known:
                continue  # A run warns of this one too, and so it is among the agent's findings.
            if close := get_close_matches(name.lower(), known, n=1, cutoff=0.75):
                yield Finding("warning", f"{problem} Did you mean '{known[close[0]]}'?")
            elif self._knows_every_tool:
                yield Finding("warning", f"{problem} Write it as this report lists the tools.")


def _problem(kind: str, entry: str | Rule, tools: list[Tool], setup: Setup) -> str | None:
    if isinstance(entry, str) and "(" in entry:
        return f"can never match. Write {_as_rule_table(entry)}"
    if not tools:
        return None
    if kind != "deny" and all(tool.effect is None for tool in tools):
        return "has no effect: that tool only talks to the person or the caller."
    if problem := why_it_misses(entry, tools, setup.settings.project):
        return problem
    if kind == "allow" and (problem := _overruled(tools, setup)):
        return problem
    return _why_misleading(kind, entry) if isinstance(entry, Rule) else None


def _why_misleading(kind: str, rule: Rule) -> str | None:
    """How a rule that can match does more, or less, than it seems to."""
    words = rule.prefix_words
    if kind == "allow" and words and (runs_another(words[-1]) or words == ["git"]):
        return f"allows any program, since {words[-1]} can start one. Add the words after it."
    for name, condition in rule.conditions.items():
        pattern = condition.schema.get("pattern")
        if kind == "allow" and pattern and not (pattern.startswith("^") or pattern.endswith("$")):
            return f"allows any {name} that has the pattern anywhere in it. Add ^ and $."
        if kind != "allow" and "items" in condition.schema:
            return f"matches only if every item of {name} does. For any one, write `contains`."
    return None


def _as_rule_table(name: str) -> str:
    """The table for a rule in another host's form, such as `Bash(git status:*)`."""
    match = _OTHER_HOSTS_FORM.fullmatch(name)
    tool = name.partition("(")[0].strip()
    part = match["part"] if match else ""
    if tool == "Bash":
        return as_toml({"tool": tool, "prefix": part})
    if re.search(r"[<>=]", part):
        return f'{{ tool = "{tool}", arguments = {{ NAME = {{ maximum = N }} }} }}, or the like.'
    return as_toml({"tool": tool, "arguments": {"NAME": part}}) + ", with the argument's name."


def _overruled(tools: list[Tool], setup: Setup) -> str | None:
    """Why an allow rule for these tools is never reached, if it is not."""
    rules = setup.settings.rules
    for kind, entries in (("deny", rules.deny), ("ask", rules.ask)):
        globs = tuple(tool_of_rule(entry) for entry in entries if is_for_every_call(entry))
        if all(is_named(tool.name, globs) for tool in tools):
            return f"has no effect, since rules.{kind} covers the whole tool and comes first."
    return None
