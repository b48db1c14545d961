"""The request bodies. Anything else is refused, so no request can widen what a run may do.

A docstring on a model or a field is published in the OpenAPI description. A comment is not.
"""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, StrictInt, field_validator

from agentkit.asking import Answer
from agentkit.errors import AgentkitError
from agentkit.runs import Run
from agentkit.spec.settings import AfterUntrusted, Duration, Mode, OnAsk, Settings

_STRICTEST_FIRST: tuple[Mode, ...] = ("plan", "interactive", "guided", "autonomous")


class RefusalError(AgentkitError):
    """A request that is refused, with the HTTP status to give."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class _Body(BaseModel):
    """The base of every body. It refuses unknown fields, and keeps input out of its errors."""

    model_config = ConfigDict(
        extra="forbid", use_attribute_docstrings=True, hide_input_in_errors=True
    )


# The settings that can change even during a turn.
class Switch(_Body):
    mode: Mode | None = None
    """The project's own, or a stricter one."""
    model: str | None = None

    @field_validator("model")
    @classmethod
    def _is_a_name(cls, model: str | None) -> str | None:
        if model is not None and not re.fullmatch(r"\w[\w.:/@\[\]-]{0,200}", model):
            raise ValueError("should be a model's name, such as sonnet, with no spaces")
        return model

    def within(self, usual: Settings) -> dict[str, Any]:
        """These settings as keywords for a session. Raises if any is looser than `usual`."""
        given = self.model_dump(exclude_none=True)
        if self.mode and _is_looser(self.mode, than=usual.mode):
            raise RefusalError(403, f"mode: a request cannot loosen the project's, {usual.mode}.")
        for key in ("max_turns", "max_budget_usd", "daily_budget_usd", "timeout", "ask_expires"):
            cap = getattr(usual, key)
            if cap and given.get(key, 0) > cap:
                raise RefusalError(403, f"{key}: a request cannot raise the project's, {cap:g}.")
        return given

    def would_decide_for_person(self, run: Run) -> bool:
        """Whether giving a run these settings is as good as answering it, now or later."""
        return self.mode is not None and _is_looser(self.mode, than=run.options.get("mode", "plan"))


# The settings that a request may give. None may be looser than the project's.
class Narrowing(Switch):
    max_turns: int | None = None
    max_budget_usd: float | None = None
    daily_budget_usd: float | None = None
    timeout: float | None = None
    language: str | None = None
    on_ask: OnAsk | None = None
    ask_expires: Duration | None = None
    denied_paths: list[str] | str | None = None
    disallowed_tools: list[str] | str | None = None
    after_untrusted: AfterUntrusted | None = None

    def would_decide_for_person(self, run: Run) -> bool:
        refuses_question = run.question is not None and self.on_ask == "deny"
        return refuses_question or super().would_decide_for_person(run)


def within_project(saved: Mapping[str, Any], given: Narrowing, usual: Settings) -> Narrowing:
    """The settings for more work in a run, held to what the project allows.

    The run's `saved` flags came from the command line, and may be looser. A looser mode is
    overridden, and any flag that is not known to be harmless is refused.
    """
    harmless = {*Narrowing.model_fields, "config", "effort", "theme", "thinking_tokens"}
    if wider := sorted(saved.keys() - harmless):
        raise RefusalError(403, f"That run has its own {', '.join(wider)}. Continue it locally.")
    if _is_looser(saved.get("mode", usual.mode), than=usual.mode):
        return given.model_copy(update={"mode": given.mode or usual.mode})
    return given


def _is_looser(mode: Mode, *, than: Mode) -> bool:
    return _STRICTEST_FIRST.index(mode) > _STRICTEST_FIRST.index(than)


class Attachment(_Body):
    name: str = Field(min_length=1, max_length=4096)
    """Its name, or its whole path, by which a denied one is refused."""
    content: Base64Bytes


# The body of any request that begins a turn.
class Turn(_Body):
    settings: Narrowing = Field(default_factory=Narrowing)


class Message(Turn):
    prompt: str = ""
    piped: str = ""
    """Text that comes with the prompt, and is not the person's own words."""
    untrusted: str | None = Field(default=None, min_length=1, max_length=200)
    """Where the message is from, if a stranger may have written any of it."""
    is_command: bool = False
    """Whether the prompt is `/name arguments`, or `!` and a shell command."""
    attachments: list[Attachment] = Field(default_factory=list, max_length=100)
    result_schema: dict[str, Any] | None = None


class NewRun(Message):
    agent: str


class NextMessage(Message):
    fork: bool = False


class Steering(_Body):
    text: str


# An answer to a run's open question.
class Reply(Turn):
    question: str
    """The id of the question that the person saw."""
    answer: str | None = None
    """As typed: `yes`, `no`, `no: a reason`, `always`, `similar`, option numbers, or free text."""
    picked: list[StrictInt] | None = None
    """The numbers of the chosen options, counted from 1."""
    words: str | None = None
    """The person's own words, which are never read as an option, a yes or a no."""
    arguments: dict[str, Any] | None = None
    """With a yes: the arguments to change before the call runs."""

    def as_answer(self, by: str) -> Answer:
        if self.answer is None and not self.picked and self.words is None:
            raise RefusalError(400, "Give `answer`, or `picked` or `words` in its place.")
        return Answer(
            self.answer or "",
            picked=self.picked or (),
            words=self.words or "",
            arguments=self.arguments,
            by=by,
        )
