"""The engine's hooks. The engine fails open when a hook fails, so each catches its own faults."""

from collections.abc import Callable, Mapping
from typing import Any

from claude_agent_sdk import HookMatcher

from agentkit.engine.contract import Decision, Host
from agentkit.engine.conversation import ENGINE_KEYS
from agentkit.errors import describe
from agentkit.gates.policy import Call
from agentkit.project.secrets.scrub import Scrubber

# A person may take days to answer. The engine's timers overflow at 24.
_WAIT_SECONDS = 20 * 86400
# The engine would move a longer search result to a folder that the model may not read.
_MAX_SEARCH_CHARACTERS = 19_000


def hooks_for(
    host: Callable[[], Host], scrub: Scrubber, engine_tools: list[str]
) -> dict[Any, list[HookMatcher]]:
    """The hooks that decide each call, scrub the engine's own results, and pause a turn.

    `host` returns the current turn's host, since an engine lasts for many turns.
    """

    async def before_call(hook: Any, *_context: object) -> Any:
        try:
            decision = await host().decide(_call(hook, hook))
        except Exception as error:
            decision = Decision("deny", scrub(f"The gate failed: {describe(error)}"))
        return _output("PreToolUse", **_as_fields(decision, hook))

    async def after_call(hook: Any, *_context: object) -> Any:
        output: dict[str, Any] = {}
        try:
            output = _cleaned(hook, scrub)
            host().succeeded(_call(hook, hook))
        except Exception as error:
            # The raw output would go to the model with the next request, so there must be none.
            output |= {"continue_": False, "stopReason": scrub(describe(error))}
        return output

    async def after_batch(hook: Any, *_context: object) -> Any:
        if host().must_pause() and "agent_type" not in hook:
            return {"continue_": False, "stopReason": "Waiting for a person."}
        try:
            calls = [_call(tool_use, hook) for tool_use in hook["tool_calls"]]
            advice = host().advise(calls)
        except Exception as error:  # A refusal would be missing from the record.
            return {"continue_": False, "stopReason": scrub(describe(error))}
        if not advice:
            return {}
        return _output("PostToolBatch", additionalContext=advice)

    matcher = "|".join(engine_tools) or "none"
    return {
        "PreToolUse": [HookMatcher(hooks=[before_call], timeout=_WAIT_SECONDS, on_failure="block")],
        "PostToolUse": [HookMatcher(matcher, hooks=[after_call], timeout=_WAIT_SECONDS)],
        "PostToolBatch": [HookMatcher(hooks=[after_batch])],
    }


def _as_fields(decision: Decision, hook: dict[str, Any]) -> dict[str, object]:
    """A decision as the fields of a PreToolUse hook's output."""
    fields: dict[str, object] = {
        "permissionDecision": decision.action,
        "permissionDecisionReason": decision.reason,
    }
    if decision.action == "allow" and hook["tool_name"] == "Agent":
        fields["updatedInput"] = _for_subagent(decision.arguments or hook["tool_input"])
    elif decision.arguments is not None:
        fields["updatedInput"] = decision.arguments
    if decision.note:  # Not in PostToolBatch, which does not run for a parked call's replay.
        fields["additionalContext"] = decision.note
    return fields


def _for_subagent(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Keep only the task. A call's `model` or `isolation` would override the definition's."""
    kept = ("subagent_type", "description", "prompt")
    return {key: value for key, value in arguments.items() if key in kept}


def _cleaned(hook: dict[str, Any], scrub: Scrubber) -> dict[str, Any]:
    """The hook output that replaces a result with a scrubbed one. Empty if nothing changes."""
    clean = scrub.data(hook["tool_response"], ENGINE_KEYS)
    if hook["tool_name"] == "Grep":
        clean |= _shortened(clean)
    if clean == hook["tool_response"]:
        return {}
    return _output("PostToolUse", updatedToolOutput=clean)


def _shortened(found: dict[str, Any]) -> dict[str, Any]:
    """The field of a Grep result that is too long, cut short. Empty if the result fits."""
    content = found.get("content", "")
    names = "\n".join(found.get("filenames", ()))
    if len(content) > _MAX_SEARCH_CHARACTERS:
        return {"content": _cut_at_line(content)}
    if len(names) > _MAX_SEARCH_CHARACTERS:
        return {"filenames": _cut_at_line(names).split("\n")}
    return {}


def _cut_at_line(text: str) -> str:
    kept = text[:_MAX_SEARCH_CHARACTERS].rpartition("\n")[0]
    return f"{kept}\n(There is more. Narrow the search, or use `offset`.)"


def _call(tool_use: dict[str, Any], hook: dict[str, Any]) -> Call:
    return Call(
        tool_use["tool_use_id"],
        tool_use["tool_name"],
        tool_use["tool_input"],
        hook.get("agent_type"),
    )


def _output(event: str, **fields: object) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}
