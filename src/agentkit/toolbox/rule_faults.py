"""Rules that cannot match the calls that they seem to be about."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from agentkit.errors import nearest
from agentkit.gates.paths import PATH_ARGUMENTS
from agentkit.gates.policy import is_named, short_name
from agentkit.spec.rules import Rule, as_toml, tool_of_rule
from agentkit.spec.settings import Settings
from agentkit.toolbox.builtin import ENGINE_PARAMETERS
from agentkit.toolbox.tool import Tool


def faulty_limits(settings: Settings, tools: Mapping[str, Tool]) -> Iterator[str]:
    """A warning for each such deny or ask rule. A run gives these, since they let calls through."""
    for kind, entries in (("deny", settings.rules.deny), ("ask", settings.rules.ask)):
        for entry in entries:
            covered = tools_of_rule(entry, tools.values())
            problem = why_it_misses(entry, covered, settings.project)
            if not covered:
                problem = _wrong_letter_case(tool_of_rule(entry), tools)
            if problem:
                yield f"rules.{kind}: {as_toml(entry)} {problem}"


def tools_of_rule(entry: str | Rule, tools: Iterable[Tool]) -> list[Tool]:
    return [tool for tool in tools if is_named(tool.name, (tool_of_rule(entry),))]


def why_it_misses(entry: str | Rule, covered: list[Tool], project: Path) -> str | None:
    """Why a rule's `arguments` fit none of its tools, if so. A glob may cover other tools."""
    if isinstance(entry, str) or not covered:
        return None
    problems = [_argument_problem(entry, tool, project) for tool in covered]
    return problems[0] if all(problems) else None


def _wrong_letter_case(name: str, tools: Iterable[str]) -> str | None:
    for tool in tools:
        if is_named(tool.lower(), (name.lower(),)):
            return f"names no tool. Did you mean '{short_name(tool)}'?"
    return None


def _argument_problem(rule: Rule, tool: Tool, project: Path) -> str | None:
    of_engine = dict.fromkeys(ENGINE_PARAMETERS.get(tool.name, ()), True)  # Any value fits `True`.
    parameters = tool.schema.get("properties") or of_engine
    takes_any = tool.server is not None and not parameters
    for name, condition in rule.conditions.items():
        if name not in parameters and not takes_any:
            hint = nearest(name, parameters)
            return f"names '{name}', which is no argument of {short_name(tool.name)}. {hint}"
        if why := _why_never(condition.strict_schema, parameters.get(name)):
            return f"can never match: {name} {why}."
        is_path = name == PATH_ARGUMENTS.get(tool.name)
        if is_path and _has_impossible_start(condition.schema, project):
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
    choices = parameter.get("enum")
    if "const" in condition and choices is not None and condition["const"] not in choices:
        return f"is one of {', '.join(map(str, choices))}"
    return None


def _types(schema: Mapping[str, Any]) -> set[str]:
    if branches := schema.get("anyOf"):
        found = [_types(branch) if isinstance(branch, dict) else set() for branch in branches]
        return set().union(*found) if all(found) else set()
    declared = schema.get("type", [])
    names = declared if isinstance(declared, list) else [declared]
    return {"number" if name == "integer" else str(name) for name in names}


def _has_impossible_start(condition: Mapping[str, Any], project: Path) -> bool:
    """Rules see a path resolved, and relative if it is in the project."""
    pattern = str(condition.get("pattern", "")).removeprefix("^").replace("\\", "")
    start = str(condition.get("const", pattern))
    return start.startswith(("./", "~", f"{project}/"))
