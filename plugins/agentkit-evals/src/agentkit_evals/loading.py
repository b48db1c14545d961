"""Reading an eval file, and saying where each of its mistakes is."""

import tomllib
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from agentkit import UsageError
from agentkit_evals import cases
from agentkit_evals.cases import Case, Suite

MAX_FILE_BYTES = 8 * 2**20

_TABLES: dict[str, type[cases.Table]] = {
    "cases": Case,
    "expect": cases.Expectations,
    "calls": cases.ExpectedCall,
    "no_calls": cases.CallPattern,
    "stand_ins": cases.StandIn,
    "answers": cases.GivenAnswer,
}
_PROBLEMS = {
    "missing": "a value is needed.",
    "model_type": "should be a table.",
    "dict_type": "should be a table.",
    "list_type": "should be a list. Begin each case with [[cases]].",
    "invalid-json-value": "should be a JSON value. Put a date or a time in quotes.",
    "recursion_loop": "is nested too deeply.",
}


def load_suite(path: Path) -> Suite:
    """Raises `UsageError`, with a line for each mistake."""
    return parse_suite(read_text(path), path)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise UsageError(f"{path} is larger than 8 MiB. Split it.")
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def parse_suite(text: str, path: Path) -> Suite:
    try:
        table = tomllib.loads(text)
        return Suite.model_validate(table)
    except tomllib.TOMLDecodeError as error:
        hint = ""
        if "\N{NO-BREAK SPACE}" in text:
            hint = " The file holds a non-breaking space, which may be the cause."
        raise UsageError(f"{path} is not valid TOML: {error}.{hint}") from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply.") from None
    except ValidationError as error:
        lines = []
        for mistake in error.errors(include_input=False, include_url=False):
            place = [str(path), *_place(mistake["loc"], table)]
            lines.append(f"{': '.join(place)}: {_problem(mistake)}")
        raise UsageError("\n".join(lines)) from None


def choose_cases(suite: Suite, names: Sequence[str]) -> list[Case]:
    """The named cases, or with no names all, each with what the file shares."""
    known = [case.name for case in suite.cases]
    for name in names:
        if name not in known:
            raise UsageError(f"--case: no case is named '{name}'. {_nearest(name, known)}")
    return [suite.whole(case) for case in suite.cases if case.name in names or not names]


def check_tool_names(case: Case, tools: Collection[str], path: Path) -> None:
    """Raise `UsageError` for a tool that the agent lacks, which `no_calls` could never catch."""
    for key, name in _tool_names(case):
        if name not in tools:
            raise UsageError(
                f"{path}: case '{case.name}': {key}: the agent has no tool '{name}'. "
                f"{_nearest(name, tools)}"
            )


def _tool_names(case: Case) -> Iterator[tuple[str, str]]:
    for stand_in in case.stand_ins:
        yield "stand_ins", stand_in.tool
    for name in case.real_tools:
        yield "real_tools", name
    for expected in case.expect.calls:
        yield "expect.calls", expected.tool
    for pattern in case.expect.no_calls:
        yield "expect.no_calls", pattern.tool


def _place(location: Sequence[str | int], table: dict[str, Any]) -> Iterator[str]:
    """The case that a location is in, and then its key. Lists count from 1."""
    if len(location) > 1 and location[0] == "cases":
        index = int(location[1])
        case = table["cases"][index]
        if isinstance(case, dict) and case.get("name"):
            yield f"case '{case['name']}'"
        else:
            yield f"case {index + 1}"
        location = location[2:]
    key = ""
    for part in location:
        if isinstance(part, int):
            key += f"[{part + 1}]"
        elif part != "[key]":
            key += f".{part}"
    if key:
        yield key.removeprefix(".")


def _problem(mistake: ErrorDetails) -> str:
    if mistake["type"] == "extra_forbidden":
        *within, key = mistake["loc"]
        table: type[cases.Table] = Suite
        for part in within:
            table = _TABLES.get(str(part), table)
        return f"unknown key. {_nearest(str(key), table.model_fields)}"
    if mistake["type"] == "string_type" and "files" in mistake["loc"]:
        return 'should be the text of a file. Put its name in quotes, as in "notes.txt" = "...".'
    message = mistake["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return _PROBLEMS.get(mistake["type"], f"{message}.")


def _nearest(word: str, choices: Iterable[str]) -> str:
    known = sorted(set(choices))
    if close := get_close_matches(word, known, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"The choices are: {', '.join(known)}."
