"""The engine's hooks. The engine fails open when a hook fails, so each catches its own faults."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from claude_agent_sdk import HookMatcher

from agentkit.engine.contract import Decision, Host, Launch
from agentkit.engine.conversation import ENGINE_KEYS
from agentkit.engine.names import Names
from agentkit.errors import describe
from agentkit.gates.policy import Call
from agentkit.project.secrets.scrub import Scrubber

# A person may take days to answer. The engine's timers overflow at 24.
_WAIT_SECONDS = 20 * 86400
# The engine would move a longer search result to a folder that the model may not read.
_MAX_SEARCH_CHARACTERS = 19_000
# The model reads this when it next gets a message.
_PAUSE = "A routine pause, which is now over. Carry on, and heed any new message from the person."


class Hooks:
    """The hooks that decide each call, scrub the engine's own results, and pause a turn.

    `host` returns the current turn's host, since an engine lasts for many turns.
    """

    def __init__(
        self,
        launch: Launch,
        names: Names,
        host: Callable[[], Host],
        interrupt: Callable[[], Awaitable[None]],
    ) -> None:
        self._launch = launch
        self._scrub = launch.scrub
        self._names = names
        self._host = host
        self._interrupt = interrupt
        self._scrubbed: set[str] = set()
        """The ids of the calls under way whose results have been scrubbed."""
        self.has_seen_secret = False
        """One of the engine's tools failed with a secret in its error. No hook can replace that,
        so this engine must never send another request."""

    def matchers(self) -> dict[Any, list[HookMatcher]]:
        own_tools = "|".join(self._launch.engine_tools) or "none"
        gate = HookMatcher(hooks=[self._before_call], timeout=_WAIT_SECONDS, on_failure="block")
        matchers = {
            "PreToolUse": [gate],
            "PostToolUse": [HookMatcher(own_tools, [self._after_call], _WAIT_SECONDS)],
            "PostToolUseFailure": [HookMatcher(own_tools, [self._after_failure], _WAIT_SECONDS)],
            "PostToolBatch": [HookMatcher(hooks=[self._after_batch], timeout=_WAIT_SECONDS)],
        }
        if self._launch.setup.delegates:
            matchers["SubagentStart"] = [HookMatcher(None, [self._before_subagent], _WAIT_SECONDS)]
            matchers["SubagentStop"] = [HookMatcher(None, [self._after_subagent], _WAIT_SECONDS)]
        return matchers

    async def _before_call(self, hook: Any, *_context: object) -> Any:
        try:
            decision = await self._host().decide(self._call(hook, hook))
        except Exception as error:
            decision = Decision("deny", self._scrub(f"The gate failed: {describe(error)}"))
        return _output("PreToolUse", **self._as_fields(decision, hook))

    async def _after_call(self, hook: Any, *_context: object) -> Any:
        output: dict[str, Any] = {}
        try:
            output = _cleaned(hook, self._scrub)
            self._scrubbed.add(hook["tool_use_id"])
            if hook["tool_name"] == "Agent":
                output = await self._withheld_report(hook) or output
            self._host().succeeded(self._call(hook, hook))
        except Exception as error:
            # The raw output would go to the model with the next request, so there must be none.
            output |= _stop(self._scrub(describe(error)))
        return output

    async def _after_failure(self, hook: Any, *_context: object) -> Any:
        """Look for a secret at once, since a batch that is interrupted never reaches its hook."""
        self.has_seen_secret |= self._has_secret(hook["error"])
        replay = self._launch.replay
        if self.has_seen_secret and replay and hook["tool_use_id"] == replay.id:
            await self._interrupt()  # It is in no batch, and this hook cannot stop the engine.
        return {}

    async def _after_batch(self, hook: Any, *_context: object) -> Any:
        try:
            self._look_for_secrets(hook["tool_calls"])
            calls = [self._call(tool_use, hook) for tool_use in hook["tool_calls"]]
            output = {}
            if advice := self._host().advise(calls):
                output = _output("PostToolBatch", additionalContext=advice)
            if self.has_seen_secret or await self._host().must_pause(hook.get("agent_type")):
                output |= _stop(_PAUSE)
        except Exception as error:  # A refusal would be missing from the record.
            return _stop(self._scrub(describe(error)))
        return output

    async def _before_subagent(self, hook: Any, *_context: object) -> Any:
        if briefing := self._host().briefing(hook["agent_type"]):
            return _output("SubagentStart", additionalContext=briefing)
        return {}

    async def _after_subagent(self, hook: Any, *_context: object) -> Any:
        if self.has_seen_secret:
            return {}
        answer = hook.get("last_assistant_message", "")
        if objection := await self._host().objection(hook["agent_type"], hook["agent_id"], answer):
            return {"decision": "block", "reason": objection}
        return {}

    async def _withheld_report(self, hook: dict[str, Any]) -> dict[str, Any]:
        """The hook output that replaces a subagent's last words. Empty if they may pass.

        The engine has no SubagentStop for one that runs out of turns.
        """
        subagent = hook["tool_input"]["subagent_type"]
        if subagent not in self._launch.setup.delegates:
            return {}
        report = self._scrub.data(hook["tool_response"], ENGINE_KEYS)
        note_count = report["harnessNoteCount"]  # The engine's own notes come first.
        notes = report["content"][:note_count]
        answer = "\n".join(block["text"] for block in report["content"][note_count:])
        why = await self._host().why_withheld(subagent, report["agentId"], answer)
        if not why:
            return {}
        content = [*notes, {"type": "text", "text": why}]
        return _output("PostToolUse", updatedToolOutput=report | {"content": content})

    def _look_for_secrets(self, tool_uses: list[dict[str, Any]]) -> None:
        """Check the results of the engine's own tools that did not pass `_after_call`."""
        for tool_use in tool_uses:
            if tool_use["tool_use_id"] in self._scrubbed:
                self._scrubbed.remove(tool_use["tool_use_id"])
            elif tool_use["tool_name"] in self._launch.engine_tools:
                self.has_seen_secret |= self._has_secret(tool_use.get("tool_response"))

    def _has_secret(self, data: Any) -> bool:
        return bool(self._scrub.data(data, ENGINE_KEYS) != data)

    def _call(self, tool_use: dict[str, Any], hook: dict[str, Any]) -> Call:
        tool = tool_use["tool_name"]
        arguments = tool_use["tool_input"]
        if isinstance(arguments, dict):
            arguments = self._names.for_host(tool, arguments)
        return Call(tool_use["tool_use_id"], tool, arguments, hook.get("agent_type"))

    def _as_fields(self, decision: Decision, hook: dict[str, Any]) -> dict[str, object]:
        """A decision as the fields of a PreToolUse hook's output."""
        fields: dict[str, object] = {
            "permissionDecision": decision.action,
            "permissionDecisionReason": decision.reason,
        }
        if decision.action == "allow" and hook["tool_name"] == "Agent":
            fields["updatedInput"] = _for_subagent(decision.arguments or hook["tool_input"])
        elif decision.arguments is not None:
            fields["updatedInput"] = self._names.for_engine(hook["tool_name"], decision.arguments)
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


def _stop(reason: str) -> dict[str, Any]:
    return {"continue_": False, "stopReason": reason}


def _output(event: str, **fields: object) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}
