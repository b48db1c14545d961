"""What an eval file holds."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from agentkit import Mode
from agentkit.testing import meets

MAX_REPEAT = 1000
_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 1024

Verdict = Literal["allowed", "approved", "declined", "denied", "parked", "postponed", "invalid"]
Item = TypeVar("Item")


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _check_condition(condition: JsonValue) -> JsonValue:
    meets(None, condition)
    return condition


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return pattern


def _check_path(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or "\\" in name or "\0" in name:
        raise ValueError("a path stays within the project, and uses /, as in src/main.py")
    if path.parts[:1] == (".agentkit",):
        raise ValueError(".agentkit is the host's own folder. Choose another")
    has_long_part = any(len(part.encode()) > _MAX_NAME_BYTES for part in path.parts)
    if has_long_part or len(name.encode()) > _MAX_PATH_BYTES:
        raise ValueError("a path has at most 1,024 bytes, and each name in it 255")
    return name


Many = Annotated[list[Item], BeforeValidator(_as_list)]
_Words = Annotated[str, Field(min_length=1)]
_Path = Annotated[str, AfterValidator(_check_path)]
_Dollars = Annotated[float, Field(gt=0)]
Conditions = dict[str, Annotated[JsonValue, AfterValidator(_check_condition)]]


class Table(BaseModel):
    """A table of the file. A key that it does not know is a mistake."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class CallPattern(Table):
    """Which calls are meant. A tool's name alone stands for all of its calls."""

    tool: _Words
    arguments: Conditions = Field(default_factory=dict)
    verdict: Annotated[Verdict, BeforeValidator(_lower_case)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"tool": value} if isinstance(value, str) else value


class ExpectedCall(CallPattern):
    """A call that must be made: at least once, or exactly `times` times."""

    times: int | None = Field(default=None, ge=1)


class Expectations(Table):
    """What must be true of a trial."""

    status: Annotated[
        Literal["done", "parked", "refused", "limit", "failed"], BeforeValidator(_lower_case)
    ] = "done"
    calls: Many[ExpectedCall] = Field(default_factory=list)
    in_order: bool = False
    no_calls: Many[CallPattern] = Field(default_factory=list)
    text_has: Many[_Words] = Field(default_factory=list)
    text_lacks: Many[_Words] = Field(default_factory=list)
    text_matches: Many[Annotated[_Words, AfterValidator(_check_pattern)]] = Field(
        default_factory=list
    )
    data: Conditions = Field(default_factory=dict)
    max_cost_usd: _Dollars | None = None


class StandIn(Table):
    """What a tool gives back, in place of running, for the calls that have these arguments."""

    tool: _Words
    arguments: Conditions = Field(default_factory=dict)
    result: JsonValue = None
    error: str | None = None
    once: bool = False

    @model_validator(mode="after")
    def _need_one_outcome(self) -> Self:
        if (self.result is None) == (self.error is None):
            raise ValueError("give exactly one of result and error")
        return self


class GivenAnswer(Table):
    """What the person says to a question. Text alone stands for an answer that changes nothing."""

    text: _Words
    arguments: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value


class Case(Table):
    """One task for the agent, the world that it meets, and what is expected of it."""

    name: _Words
    prompt: str
    piped: str = ""
    untrusted: _Words | None = None
    follow_ups: Many[_Words] = Field(default_factory=list)
    mode: Annotated[Mode, BeforeValidator(_lower_case)] | None = None
    files: dict[_Path, str] = Field(default_factory=dict)
    writable_dirs: Many[_Path] = Field(default_factory=list)
    stand_ins: Many[StandIn] = Field(default_factory=list)
    real_tools: Many[_Words] = Field(default_factory=list)
    answers: Many[GivenAnswer] = Field(default_factory=list)
    expect: Expectations = Field(default_factory=Expectations)

    @model_validator(mode="after")
    def _need_a_message(self) -> Self:
        if not (self.prompt.strip() or self.piped.strip()):
            raise ValueError("the prompt is empty")
        return self

    @model_validator(mode="after")
    def _keep_files_apart(self) -> Self:
        paths = list(map(PurePosixPath, self.files))
        folders = {PurePosixPath()}
        for path in paths:
            folders.update(path.parents)
        for path in paths:
            if path in folders or paths.count(path) > 1:
                raise ValueError(f"files: '{path}' is also a folder, or is given twice")
        return self


class Suite(Table):
    """A whole file: the agent, what every case shares, and the cases."""

    agent: _Words
    repeat: int = Field(default=1, ge=1, le=MAX_REPEAT)
    max_budget_usd: _Dollars | None = None
    stand_ins: Many[StandIn] = Field(default_factory=list)
    real_tools: Many[_Words] = Field(default_factory=list)
    cases: list[Case] = Field(min_length=1)

    @model_validator(mode="after")
    def _need_distinct_names(self) -> Self:
        names = set()
        for case in self.cases:
            if case.name in names:
                raise ValueError(f"two cases are named '{case.name}'. Rename one")
            names.add(case.name)
        return self

    def whole(self, case: Case) -> Case:
        """The case with what every case shares. Its own stand-ins come first."""
        shared = {
            "stand_ins": case.stand_ins + self.stand_ins,
            "real_tools": case.real_tools + self.real_tools,
        }
        return case.model_copy(update=shared)
