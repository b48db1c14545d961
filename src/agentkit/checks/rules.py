"""What `check` says of `[rules]`: those that can never match, each with the form to use."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from agentkit.errors import nearest
from agentkit.gates.paths import PATH_ARGUMENTS
from agentkit.gates.policy import is_named, short_name
from agentkit.project.plugins.catalog import Catalog
from agentkit.project.setup import Setup
from agentkit.spec.agent import Finding
from agentkit.spec.member import declared_tools
from agentkit.spec.rules import Rule, as_toml, is_for_every_call, tool_of_rule
from agentkit.toolbox.assembly import Toolbox
from agentkit.toolbox.builtin import ENGINE_PARAMETERS
from agentkit.toolbox.methods import full_name
from agentkit.toolbox.tool import Tool

_OTHER_HOSTS_FORM = re.compile(r"(?P<tool>[^(]*)\((?P<part>.*?)(?::\*| \*|\*)?\)?")
_VERBS = {"deny": "denies", "ask": "asks about", "allow": "allows"}


def rule_findings(setup: Setup, toolbox: Toolbox) -> Iterator[Finding]:
    """A warning for each rule that cannot do what it seems to, and a line for each other table."""
    for kind, entries in setup.settings.rules:
        for entry in entries:
            tools = _tools_of(entry, toolbox)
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
            if close := get_close_matches(name.lower(), known, n=1, cutoff=0.75):
                yield Finding("warning", f"{problem} Did you mean '{known[close[0]]}'?")
            elif self._knows_every_tool:
                yield Finding("warning", f"{problem} Write it as this report lists the tools.")


def _tools_of(entry: str | Rule, toolbox: Toolbox) -> list[Tool]:
    every = [*toolbox.tools.values(), *toolbox.withheld]
    return [tool for tool in every if is_named(tool.name, (tool_of_rule(entry),))]


def _problem(kind: str, entry: str | Rule, tools: list[Tool], setup: Setup) -> str | None:
    if isinstance(entry, str) and "(" in entry:
        return f"can never match. Write {_our_form(entry)}"
    if not tools:
        return None
    if kind != "deny" and all(tool.effect is None for tool in tools):
        return "has no effect: that tool only talks to the person or the caller."
    if isinstance(entry, Rule):
        problems = [_argument_problem(entry, tool, setup.settings.project) for tool in tools]
        if all(problems):  # A glob may cover other tools too, which lack the argument.
            return problems[0]
    if kind == "allow":
        return _overruled(tools, setup)
    return None


def _our_form(name: str) -> str:
    """The table for a rule in another host's form, such as `Bash(git status:*)`."""
    match = _OTHER_HOSTS_FORM.fullmatch(name)
    tool = name.partition("(")[0].strip()
    part = match["part"] if match else ""
    if tool == "Bash":
        return as_toml({"tool": tool, "prefix": part})
    return as_toml({"tool": tool, "arguments": {"NAME": part}}) + ", with the argument's name."


def _argument_problem(rule: Rule, tool: Tool, project: Path) -> str | None:
    parameters = tool.schema.get("properties") or dict.fromkeys(
        ENGINE_PARAMETERS.get(tool.name, ()), True
    )
    takes_any = tool.server is not None and not parameters
    for name, condition in rule.conditions.items():
        if name not in parameters and not takes_any:
            hint = nearest(name, parameters)
            return f"names '{name}', which is no argument of {short_name(tool.name)}. {hint}"
        if why := _why_never(condition.strict_schema, parameters.get(name)):
            return f"can never match: {name} {why}."
        if name == PATH_ARGUMENTS.get(tool.name) and _starts_as_no_path_does(
            condition.schema, project
        ):
            return f"can never match: write {name} from the project's folder, as docs/a.md."
        if isinstance(rule.arguments[name], str) and "*" in str(rule.arguments[name]):
            return f'matches only a real * in {name}. For a wildcard write {{ pattern = "^…" }}.'
    return None


def _why_never(condition: Mapping[str, Any], parameter: object) -> str | None:
    """Why no value can meet both a condition and a parameter's schema, where that is plain."""
    if condition.get("minimum", float("-inf")) > condition.get("maximum", float("inf")):
        return "has a minimum above its maximum"
    if not isinstance(parameter, dict):
        return None
    wanted = _types(condition)
    actual = _types(parameter)
    if wanted and actual and wanted.isdisjoint(actual):
        return f"is of type {' or '.join(sorted(actual))}"
    if "const" in condition and condition["const"] not in parameter.get(
        "enum", [condition["const"]]
    ):
        return f"is one of {', '.join(map(str, parameter['enum']))}"
    return None


def _types(schema: Mapping[str, Any]) -> set[str]:
    declared = schema.get("type", [])
    names = declared if isinstance(declared, list) else [declared]
    return {"number" if name == "integer" else str(name) for name in names}


def _starts_as_no_path_does(condition: Mapping[str, Any], project: Path) -> bool:
    """Rules see a path resolved, and relative if it is in the project."""
    pattern = str(condition.get("pattern", "")).removeprefix("^").replace("\\", "")
    start = str(condition.get("const", pattern))
    return start.startswith(("./", "~", f"{project}/"))


def _overruled(tools: list[Tool], setup: Setup) -> str | None:
    """Why an allow rule for these tools is never reached, if it is not."""
    rules = setup.settings.rules
    for kind, entries in (("deny", rules.deny), ("ask", rules.ask)):
        globs = tuple(tool_of_rule(entry) for entry in entries if is_for_every_call(entry))
        if all(is_named(tool.name, globs) for tool in tools):
            return f"has no effect, since rules.{kind} covers the whole tool and comes first."
    return None
