"""The rule that "yes to calls like this" stands for."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from agentkit.gates.paths import WRITES
from agentkit.gates.policy import Call, short_name
from agentkit.gates.programs import has_subcommands, runs_another
from agentkit.spec.rules import Rule

_MAX_DESCRIPTION = 200
_PROSE_WORDS = 5
_IDENTIFIES = re.compile(r"(?i)(^|_)(id|number|no|port|account)$|(?-i:Id|ID)$")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]*")


def rule_like(call: Call, arguments: Mapping[str, Any], parameters: Sequence[str]) -> Rule | None:
    """A rule that covers this call and close relatives. None if none would be short and narrow.

    `arguments` are the call's as its tool gets them. A default alone does not make a rule narrow.
    Amounts may be lower, and prose may differ. All else must be the same, and what was left out of
    the tool's `parameters` must be left out again.
    """
    tool = call.tool
    if tool == "Bash":
        rule = _for_command(str(arguments["command"]))
    elif tool in WRITES:
        rule = Rule(tool=tool, arguments={WRITES[tool]: arguments[WRITES[tool]]})
    else:
        conditions = {}
        for name in dict.fromkeys([*arguments, *parameters]):
            conditions[name] = _condition_like(name, arguments.get(name))
        is_narrow = any(conditions.get(name, {}) != {} for name in call.arguments)
        rule = Rule(tool=tool, arguments=conditions) if is_narrow else None
    if rule is None or len(describe_rule(rule)) > _MAX_DESCRIPTION:
        return None
    return rule


def describe_rule(rule: Rule) -> str:
    """A rule from `rule_like`, in few words: `order(item = "tea", 0 ≤ units ≤ 8, note = *)`."""
    parts = [f"{rule.prefix} …"] if rule.prefix else []
    for name, condition in rule.arguments.items():
        match condition:
            case {"minimum": low, "maximum": high}:
                parts.append(f"{low} ≤ {name} ≤ {high}")
            case {"const": value}:
                parts.append(f"{name} = {json.dumps(value, ensure_ascii=False)}")
            case {"type": "null"}:
                continue
            case {}:
                parts.append(f"{name} = *")
            case _:
                parts.append(f"{name} = {json.dumps(condition, ensure_ascii=False)}")
    return f"{short_name(rule.tool)}({', '.join(parts)})"


def is_prose(value: object) -> bool:
    """Whether a value is free text, which no two calls share."""
    if not isinstance(value, str):
        return False
    return "\n" in value or len(value.split()) >= _PROSE_WORDS


def is_amount(name: str, value: object) -> bool:
    """Whether a lower value would do less, as far as its name and type can tell."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return is_number and not _IDENTIFIES.search(name)


def is_subcommand(word: str) -> bool:
    """Whether a word of a command looks like `status` in `git status`."""
    return _SUBCOMMAND.fullmatch(word) is not None


def _condition_like(name: str, value: Any) -> Any:
    if value is None:
        return {"type": "null"}
    if is_prose(value):
        return {}
    least = 1 if isinstance(value, int) else 0
    if is_amount(name, value) and value > least:
        return {"minimum": least, "maximum": value}
    if isinstance(value, dict):
        return {"const": value}
    return value


def _for_command(line: str) -> Rule | None:
    """A well-known program and its subcommands, or else this very command."""
    from agentkit.gates.commands import simple_command  # The parser is seldom needed.

    words = simple_command(line)
    if not words:
        return None
    count = 1
    while count < len(words) and is_subcommand(words[count]):
        count += 1
    if count > 1 and has_subcommands(words[0]) and not runs_another(words[count - 1]):
        return Rule(tool="Bash", prefix=" ".join(words[:count]))
    return Rule(tool="Bash", arguments={"command": line})
