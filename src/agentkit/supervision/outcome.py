"""Reading the end of a turn. The engine calls several kinds of failure a success."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agentkit.engine.contract import Ended
from agentkit.events import Status
from agentkit.i18n import _
from agentkit.project.setup import Setup
from agentkit.spec.agent import AgentSpec
from agentkit.spec.settings import Settings

# The 4xx statuses that are worth a retry: a timeout, a conflict and a rate limit.
_RETRYABLE_STATUSES = (408, 409, 429)
_MAX_ERROR_LENGTH = 1000


@dataclass(frozen=True)
class Outcome:
    """How a turn's work ended, before it is scrubbed and made a `Result`."""

    status: Status
    text: str = ""
    data: Any = None
    error: str | None = None
    http_status: int | None = None
    is_retryable_limit: bool = False
    """Whether the limit that was met lifts by itself, as the daily budget does."""
    is_rejected: bool = False
    """Whether the message itself was turned away, so that the model never got it."""

    @property
    def is_retryable(self) -> bool:
        """Whether waiting may help: for a limit to lift, or the model's service to come back."""
        if self.status != "provider_error":
            return self.is_retryable_limit
        status = self.http_status
        if status is not None and 400 <= status < 500:
            return status in _RETRYABLE_STATUSES
        return True


def outcome_of(ended: Ended, setup: Setup, schema: Mapping[str, Any] | None) -> Outcome:
    """Turn the engine's last report into an outcome. `schema` is the caller's, if any."""
    match ended.reason:
        case "budget":
            return budget_spent(setup.settings)
        case "turns":
            return out_of_turns(setup.settings)
        case "length":
            error = _(
                "The answer is unfinished. Raise provider.max_output_tokens, or ask for less."
            )
            return Outcome("limit", ended.text, error=error)
        case "refusal":
            return Outcome(
                "failed", error=_("The model, or its service's filter, refused to answer.")
            )
        case "provider":
            return provider_failure(ended.http_status, ended.text, setup)
        case "holds_secret":
            error = _("The errors of the engine's tools keep holding a secret. Use a longer one.")
            return Outcome("failed", error=error)
        case "failed":
            return Outcome("failed", error=_("The engine failed: {cause}", cause=ended.text))
    return _answer(ended, setup.agent, schema)


def budget_spent(settings: Settings) -> Outcome:
    amount = f"{settings.max_budget_usd:g}"
    return Outcome("limit", error=_("The budget of ${amount} is spent.", amount=amount))


def out_of_turns(settings: Settings) -> Outcome:
    count = settings.max_turns
    return Outcome("limit", error=_("The limit of {count} turns was reached.", count=count))


def out_of_time(limit: float) -> Outcome:
    seconds = f"{limit:g}"
    return Outcome("limit", error=_("The time limit of {seconds} s ran out.", seconds=seconds))


def provider_failure(http_status: int | None, words: str, setup: Setup) -> Outcome:
    """The outcome when the model's service fails, with its own words and what to try."""
    words = providers_words(words, setup)
    phrase = words.removesuffix(".")
    provider = setup.settings.provider
    if http_status == 401 and provider.kind == "openai" and provider.api_key is None:
        error = _("The model's service wants a key ({cause}). Set provider.api_key.", cause=phrase)
    elif "prompt is too long" in words.lower() and setup.credentials.service == "server":
        error = _(
            "The model's service failed: {cause}. Send less, or set provider.context_tokens to "
            "the server's limit.",
            cause=phrase,
        )
    elif http_status == 401:
        error = _(
            "The model's service rejected the credentials ({cause}). "
            "`agentkit check` shows where they come from.",
            cause=phrase or "401",
        )
    elif http_status == 404 and provider.kind == "openai":
        error = _(
            "The model's service failed: {cause}. Check `model`, and that provider.base_url is as "
            "the server's docs give it: most end in /v1.",
            cause=phrase,
        )
    elif http_status == 404 and setup.credentials.service == "server":
        error = _(
            "The model's service failed: {cause}. Check `model`. If the server speaks only Chat "
            'Completions, set kind = "openai" under [provider].',
            cause=phrase,
        )
    else:
        error = _("The model's service failed: {cause}", cause=words or f"HTTP {http_status}")
    return Outcome("provider_error", error=error, http_status=http_status)


def providers_words(error: str, setup: Setup) -> str:
    """An error on one line, without the engine's preface. It is scrubbed before it is cut."""
    words = setup.scrubber()(error.rpartition("API Error: ")[2])
    return " ".join(words.split())[:_MAX_ERROR_LENGTH]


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
