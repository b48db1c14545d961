"""Reading the end of a turn. The engine calls several kinds of failure a success."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agentkit.engine.contract import Ended
from agentkit.events import Status
from agentkit.i18n import _
from agentkit.spec.agent import AgentSpec
from agentkit.spec.settings import Settings

# The 4xx statuses that are worth a retry: a timeout, a conflict and a rate limit.
_RETRYABLE_STATUSES = (408, 409, 429)


@dataclass(frozen=True)
class Outcome:
    """How a turn's work ended, before it is scrubbed and made a `Result`."""

    status: Status
    text: str = ""
    data: Any = None
    error: str | None = None
    http_status: int | None = None

    @property
    def is_retryable(self) -> bool:
        """Whether the model's service failed temporarily, or could not be reached."""
        if self.status != "provider_error":
            return False
        status = self.http_status
        if status is not None and 400 <= status < 500:
            return status in _RETRYABLE_STATUSES
        return True


def outcome_of(ended: Ended, agent: AgentSpec[Any], schema: Mapping[str, Any] | None) -> Outcome:
    """Turn the engine's last report into an outcome. `schema` is the caller's, if any."""
    match ended.reason:
        case "budget":
            return budget_spent(agent.settings)
        case "turns":
            count = agent.settings.max_turns
            return Outcome("limit", error=_("The limit of {count} turns was reached.", count=count))
        case "provider" if ended.http_status in (401, 403):
            return rejected(ended.http_status)
        case "provider":
            error = _("The model's service failed: {cause}", cause=ended.text)
            return Outcome("provider_error", error=error, http_status=ended.http_status)
        case "failed":
            return Outcome("failed", error=_("The engine failed: {cause}", cause=ended.text))
    return _answer(ended, agent, schema)


def budget_spent(settings: Settings) -> Outcome:
    amount = f"{settings.max_budget_usd:g}"
    return Outcome("limit", error=_("The budget of ${amount} is spent.", amount=amount))


def out_of_time(limit: float) -> Outcome:
    seconds = f"{limit:g}"
    return Outcome("limit", error=_("The time limit of {seconds} s ran out.", seconds=seconds))


def rejected(http_status: int) -> Outcome:
    """The outcome when the model's service rejects the credentials."""
    error = _(
        "The model's service rejected the credentials (HTTP {status}). "
        "`agentkit check` shows where they come from.",
        status=http_status,
    )
    return Outcome("provider_error", error=error, http_status=http_status)


def _answer(ended: Ended, agent: AgentSpec[Any], schema: Mapping[str, Any] | None) -> Outcome:
    """The outcome of a turn that the engine calls done. It has failed if there is no answer."""
    if schema is None and agent.output is None:
        if not ended.text.strip():
            return Outcome("failed", error=_("The model finished without an answer."))
        return Outcome("done", ended.text)
    if ended.data is None:
        return Outcome("failed", error=_("The model finished without the structured result."))
    if schema is not None or agent.output is None:
        return Outcome("done", json.dumps(ended.data, indent=2, ensure_ascii=False), ended.data)
    output = agent.output.model_validate_json(json.dumps(ended.data))
    text = agent.format_output(output)
    return Outcome("done", text, output.model_dump(mode="json", by_alias=True))
