"""The shapes of the responses, for the OpenAPI description. A later release may add fields.

A docstring on a shape or a field is published there. A test holds each route to its shape.
"""

from datetime import datetime
from typing import Any, Literal, NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from agentkit.asking import Kind
from agentkit.events import Status
from agentkit.spec.settings import Ability, Mode

_documented = with_config(ConfigDict(use_attribute_docstrings=True))


class Problem(TypedDict):
    message: str
    type: str
    param: None
    code: str | None


class Failure(TypedDict):
    """The body of every refusal and failure."""

    error: Problem


class Nothing(TypedDict):
    """An empty object."""


class Health(TypedDict):
    status: Literal["ok"]


@_documented
class Cursor(TypedDict):
    """A turn has begun."""

    run: str
    after: int
    """The id after which the turn's events come."""


@_documented
class Identity(TypedDict):
    name: str | None
    """The token's name. Null for the server's own token, and on its Unix socket."""
    can: list[Ability]
    has_jobs: bool
    """Whether a plugin that has jobs and schedules is installed."""


class Agent(TypedDict):
    name: str
    description: str


@_documented
class AgentDetail(Agent):
    settings: dict[str, Any]
    header: dict[str, Any] | None
    commands: dict[str, str]
    """Each slash command, with its help."""


class Usage(TypedDict):
    cost_usd: float
    input_tokens: int
    output_tokens: int


@_documented
class Question(TypedDict):
    id: str
    kind: Kind
    title: str
    detail: str
    options: list[str]
    multiple: bool
    subagent: str | None
    tool: str | None
    arguments: dict[str, Any] | None
    schema: dict[str, Any] | None
    """The JSON Schema that changed arguments must follow. Null if they cannot be changed."""
    asked: datetime | None
    expires: datetime | None


@_documented
class Run(TypedDict):
    run: str
    agent: str
    status: Status | Literal["running"]
    title: str
    created: datetime
    updated: datetime
    usage: Usage
    question: Question | None
    is_answered: bool
    """Whether `question` has an answer that the run has yet to use."""
    owner: str | None
    """The plugin that alone can resume it, such as `jobs`."""
    forked_from: str | None
    error: str | None


@_documented
class RunDetail(Run):
    mode: Mode | None
    model: str | None
    live: dict[str, Any] | None
    """The session's status, while this server holds it."""
    after: int
    """The event id to follow it from, to get the whole of any reply that is arriving."""


@_documented
class Lead(TypedDict):
    """What led to a question. Each text is cut at 2,000 characters."""

    prompt: str
    """The latest message to the agent."""
    calls: list[str]
    """The last few calls since then."""
    reply: str
    """What the agent last said since then."""


class WaitingRun(Run):
    lead: Lead


@_documented
class Inbox(TypedDict):
    runs: list[WaitingRun]
    total: int
    missing: list[str]
    """Why part of the inbox could not be read."""


@_documented
class Transcript(TypedDict):
    entries: list[dict[str, Any]]
    """Each has `type` and `time`. The manual's page on runs has their other fields."""
    after: int


class Restored(TypedDict):
    restored: list[str]


class Diff(TypedDict):
    diff: str


class File(TypedDict):
    path: str
    size: int


@_documented
class Files(TypedDict):
    files: list[File]
    total: int
    undo: list[str]
    """The project's files that undoing would restore."""


class Job(TypedDict):
    id: str
    agent: str
    prompt: str
    status: str
    created: datetime
    run: str | None
    schedule: str | None
    cost_usd: float
    error: str | None


class Schedule(TypedDict):
    name: str
    agent: str
    prompt: str
    when: str
    next: datetime | None
    is_paused: bool
    problem: str | None


@_documented
class Jobs(TypedDict):
    jobs: list[Job]
    warnings: list[str]
    """What keeps jobs from running."""


class Model(TypedDict):
    id: str
    object: Literal["model"]
    created: int
    owned_by: str


class Models(TypedDict):
    object: Literal["list"]
    data: list[Model]


class Choice(TypedDict):
    index: int
    message: dict[str, str]
    finish_reason: Literal["stop", "length"]


@_documented
class ChatCompletion(TypedDict):
    """With `stream`, the response is OpenAI's stream of chunks instead."""

    id: str
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[Choice]
    usage: dict[str, int]
    agentkit: NotRequired[dict[str, Any]]
    """The run's result."""
