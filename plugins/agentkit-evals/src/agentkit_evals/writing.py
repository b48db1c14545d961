"""A case as TOML that is fit to be edited by hand."""

from collections.abc import Mapping
from typing import Any

import tomlkit

from agentkit import UsageError

_NOTHING: tuple[object, ...] = (None, [], {})


def case_as_toml(case: Mapping[str, Any]) -> str:
    """Keys that say nothing are left out."""
    plain = dict(case)
    files = plain.pop("files")
    expect = plain.pop("expect")
    stand_ins = plain.pop("stand_ins")
    if not plain["piped"]:
        del plain["piped"]
    tables = [_table("[[cases]]", plain)]
    if files:
        tables.append(_table("[cases.files]", files))
    for stand_in in stand_ins:
        tables.append(_table("[[cases.stand_ins]]", stand_in))
    tables.append(_table("[cases.expect]", expect))
    return "\n".join(tables)


def value_as_toml(value: Any) -> str:
    if value is None:
        raise UsageError("An answer set an argument to null, which TOML lacks. Choose another run.")
    if isinstance(value, dict):
        pairs = [_pair(key, item) for key, item in value.items() if item != {}]
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(value_as_toml, value))}]"
    return str(tomlkit.item(value).as_string())


def _table(heading: str, values: Mapping[str, Any]) -> str:
    lines = [heading]
    for key, value in values.items():
        if value in _NOTHING:
            continue
        if isinstance(value, list) and len(value) > 1:
            lines.append(f"{key} = [")
            lines += [f"  {value_as_toml(item)}," for item in value]
            lines.append("]")
        elif isinstance(value, str) and _reads_better_raw(value):
            lines.append(f"{tomlkit.key(key).as_string()} = '''\n{value}'''")
        else:
            lines.append(_pair(key, value))
    return "\n".join(lines) + "\n"


def _pair(key: str, value: Any) -> str:
    return f"{tomlkit.key(key).as_string()} = {value_as_toml(value)}"


def _reads_better_raw(text: str) -> bool:
    """Whether it has several lines, and nothing that a literal string cannot hold."""
    is_printable = text.replace("\n", "").replace("\t", "").isprintable()
    return "\n" in text and is_printable and "'''" not in text
