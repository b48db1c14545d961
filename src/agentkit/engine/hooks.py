"""The engine's hooks. Left alone they fail open, so each one here closes that itself."""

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
# A longer search result the engine would move to a folder that the model may not read.
_MAX_FOUND = 19_000


def hooks_for(
    host: Callable[[], Host], scrub: Scrubber, engine_tools: list[str]
) -> dict[Any, list[HookMatcher]]:
    """`host` gives the current turn's, since an engine lasts for many."""

    async def before(hook: Any, *_context: object) -> Any:
        try:
            decision = await host().decide(_call(hook, hook))
        except Exception as error:
            decision = Decision("deny", scrub(f"The gate failed: {describe(error)}"))
        return _output("PreToolUse", **_as_fields(decision, hook))

    async def after(hook: Any, *_context: object) -> Any:
        output: dict[str, Any] = {}
        try:
            output = _cleaned(hook, scrub)
            host().succeeded(_call(hook, hook))
        except Exception as error:
            # The raw output would go to the model with the next request, so there must be none.
            output |= {"continue_": False, "stopReason": scrub(describe(error))}
        return output

    async def after_all(hook: Any, *_context: object) -> Any:
        if host().must_pause() and "agent_type" not in hook:
            return {"continue_": False, "stopReason": "Waiting for a person."}
        try:
            advice = host().advise([_call(made, hook) for made in hook["tool_calls"]])
        except Exception as error:  # A refusal would be missing from the record.
            return {"continue_": False, "stopReason": scrub(describe(error))}
        return _output("PostToolBatch", additionalContext=advice) if advice else {}

    return {
        "PreToolUse": [HookMatcher(hooks=[before], timeout=_WAIT_SECONDS, on_failure="block")],
        "PostToolUse": [HookMatcher("|".join(engine_tools) or "none", [after], _WAIT_SECONDS)],
        "PostToolBatch": [HookMatcher(hooks=[after_all])],
    }


def _as_fields(decision: Decision, hook: dict[str, Any]) -> dict[str, object]:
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
    """A call's own `model` or `isolation` would override the subagent's definition."""
    kept = ("subagent_type", "description", "prompt")
    return {key: value for key, value in arguments.items() if key in kept}


def _cleaned(hook: dict[str, Any], scrub: Scrubber) -> dict[str, Any]:
    clean = scrub.data(hook["tool_response"], ENGINE_KEYS)
    if hook["tool_name"] == "Grep":
        clean |= _shortened(clean)
    return {} if clean == hook["tool_response"] else _output("PostToolUse", updatedToolOutput=clean)


def _shortened(found: dict[str, Any]) -> dict[str, Any]:
    def cut(text: str) -> str:
        kept = text[:_MAX_FOUND].rpartition("\n")[0]
        return f"{kept}\n(There is more. Narrow the search, or use `offset`.)"

    content, names = found.get("content", ""), "\n".join(found.get("filenames", ()))
    if len(content) > _MAX_FOUND:
        return {"content": cut(content)}
    return {"filenames": cut(names).split("\n")} if len(names) > _MAX_FOUND else {}


def _call(made: dict[str, Any], hook: dict[str, Any]) -> Call:
    return Call(made["tool_use_id"], made["tool_name"], made["tool_input"], hook.get("agent_type"))


def _output(event: str, **fields: object) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}
