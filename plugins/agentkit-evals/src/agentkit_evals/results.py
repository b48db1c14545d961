"""What came of an eval, as it is printed as JSON and saved."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from agentkit import UsageError
from agentkit.extending import read_json, write_json

FORMAT = 1

Outcome = Literal["passed", "failed", "provider_error", "limit", "interrupted", "error"]
"""Only the first two say anything of the agent. With the others, a trial did not finish."""

# The first of these that any trial has decides. A real failure outranks an outage.
_EXIT_CODES: dict[Outcome, int] = {
    "interrupted": 130,
    "failed": 1,
    "error": 2,
    "provider_error": 3,
    "limit": 4,
}


class Call(BaseModel):
    """A call that the model made in a trial."""

    tool: str
    arguments: dict[str, Any]
    verdict: str
    subagent: str | None = None


class Trial(BaseModel):
    """One try of one case."""

    outcome: Outcome
    problems: list[str] = Field(default_factory=list)
    """Each expectation that was not met, or why it did not finish."""
    status: str | None = None
    """How its last turn ended. None if it had none."""
    text: str = ""
    data: Any = None
    calls: list[Call] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    cost_usd: float = 0
    seconds: float = 0


class CaseResult(BaseModel):
    """Every trial of one case, with one model."""

    name: str
    digest: str
    """Of the case, so that a comparison can tell when it has been edited."""
    trials: list[Trial]


class ModelResult(BaseModel):
    """Every case, with one model."""

    model: str
    cases: list[CaseResult]

    @property
    def trials(self) -> list[Trial]:
        return [trial for case in self.cases for trial in case.trials]


class Report(BaseModel):
    """One use of `agentkit eval`."""

    agent: str
    started: datetime
    models: list[ModelResult]

    @property
    def outcomes(self) -> Counter[Outcome]:
        counts: Counter[Outcome] = Counter()
        for result in self.models:
            counts.update(trial.outcome for trial in result.trials)
        return counts

    @property
    def exit_code(self) -> int:
        for outcome, code in _EXIT_CODES.items():
            if outcome in self.outcomes:
                return code
        return 0

    def save(self, path: Path) -> None:
        try:
            write_json(path, self.model_dump(mode="json"), FORMAT)
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.strerror}.") from None

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_json(path, FORMAT))
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
        except ValidationError:
            raise UsageError(f"{path} is not a result that --save wrote. Name one.") from None
