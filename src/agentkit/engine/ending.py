"""The SDK's last message of a turn. It calls several kinds of failure a success."""

from collections.abc import Mapping
from typing import Any

from claude_agent_sdk import ResultMessage

from agentkit.engine.contract import Ended, EndReason, ModelUsage

_TOKEN_KEYS = {
    "input_tokens": "inputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "output_tokens": "outputTokens",
}
# The engine takes a reply that stops for one of these reasons as the answer.
_UNFINISHED = ("pause_turn", "schema_enforcement_failed")


def ended_by(result: ResultMessage) -> Ended:
    """The report that a result message makes."""
    models: Mapping[str, Any] = result.model_usage or {}
    context_windows = [model.get("contextWindow", 0) for model in models.values()]
    return Ended(
        reason=_reason(result),
        text=_text(result),
        data=result.structured_output,
        http_status=result.api_error_status,
        usage={name: _usage(model) for name, model in models.items()},
        context_window=max(context_windows, default=None),
        denied=[denial["tool_use_id"] for denial in result.permission_denials or ()],
    )


def _reason(result: ResultMessage) -> EndReason:
    if result.subtype == "error_max_budget_usd":
        return "budget"
    if result.subtype == "error_max_turns":
        return "turns"
    if result.stop_reason == "refusal":
        return "refusal"
    # A failure of the model's service is reported with the subtype "success".
    if result.is_error and (result.subtype == "success" or result.terminal_reason == "api_error"):
        return "provider"
    if result.is_error or result.terminal_reason == "hook_stopped":
        return "failed"
    if result.stop_reason in _UNFINISHED:
        return "failed"
    return "done"


def _text(result: ResultMessage) -> str:
    if result.stop_reason in _UNFINISHED:
        return f"the model's reply stopped unfinished, with the reason {result.stop_reason}."
    return result.result or "; ".join(result.errors or ())


def _usage(model: Mapping[str, Any]) -> ModelUsage:
    tokens = {kind: model.get(key, 0) for kind, key in _TOKEN_KEYS.items()}
    is_guess = model.get("costBasis") == "unknown"
    return ModelUsage(tokens, None if is_guess else model.get("costUSD", 0))
