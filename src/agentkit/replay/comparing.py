"""Setting what was recorded beside what the replay recorded."""

import json
from collections.abc import Iterator, Mapping
from functools import partial

from agentkit.replay.findings import Difference, Findings
from agentkit.replay.player import PlayedTurn
from agentkit.replay.recording import RecordedCall, RecordedTurn, Recording
from agentkit.runs.journal import shorten
from agentkit.toolbox.assembly import Toolbox

_MASK = "[secret:"
_SHOWN = 200
_PEOPLE = ("person", "nobody", None)
_ALLOWED_BY = {
    "mode": "The mode lets it run unasked.",
    "rule": "A rule allows it.",
    "earlier_yes": "An earlier yes covers it.",
}


class Comparison:
    """`then` is the run, and `now` the scratch run in which it was played."""

    def __init__(self, then: Recording, now: Recording, toolbox: Toolbox) -> None:
        self._then = then
        self._now = now
        self._toolbox = toolbox
        turns = len({turn.number for turn in then.turns})
        self._findings = Findings(then.folder.name, turns, len(then.calls))

    def findings(self, played: Mapping[RecordedTurn, PlayedTurn]) -> Findings:
        findings = self._findings
        numbers = {call: number for number, call in enumerate(self._then.calls.values(), 1)}
        for turn, outcome in played.items():
            findings.differences += _message_differences(turn, outcome)
            for call in turn.calls:
                self._compare(numbers[call], call, outcome)
            if not findings.differences:  # Or the recorded replies may well not fit.
                findings.differences += _ending_differences(turn, outcome)
        findings.not_checked += self._then.gaps
        findings.not_checked += self._never_compared()
        return findings

    def _compare(self, number: int, then: RecordedCall, outcome: PlayedTurn) -> None:
        now = self._now.calls.get(then.id)
        if why := self._why_not_comparable(then, now, outcome):
            where = f"Turn {then.turn.number}, call {number}, {then.name}"
            self._findings.not_checked.append(f"{where}: {why}")
            return
        assert now
        self._findings.compared += 1
        difference = partial(
            Difference,
            then.turn.number,
            call=number,
            id=then.id,
            tool=then.name,
            label=then.decision.get("label"),
            subagent=then.subagent,
        )
        for what, was, is_now, why in self._changes(then, now):
            self._findings.differences.append(difference(what, was, is_now, why))

    def _why_not_comparable(
        self, then: RecordedCall, now: RecordedCall | None, outcome: PlayedTurn
    ) -> str | None:
        if now is None:
            task = self._now.calls.get(then.task or "")
            if task and task.verdict not in ("allowed", "approved"):
                return "its subagent is no longer started."
            return f"the replay did not reach it. {outcome.why}".strip()
        is_same = _is_same_verdict(then, now)
        if now.verdict == "postponed" and not is_same:
            return "an earlier call now waits for a person."
        if then.is_cut:
            return "the end of an argument was not recorded."
        if is_same:
            return None
        if _MASK in now.decision.get("reason", "") and _MASK in json.dumps(then.arguments):
            return "a secret was masked in its recorded arguments."
        tool = self._toolbox.tools.get(then.tool)
        is_guess = tool and tool.server and "effect" not in then.decision
        if is_guess and now.decision.get("decided_by") != "gate":
            return "the effect of this MCP tool was not recorded."
        return None

    def _changes(
        self, then: RecordedCall, now: RecordedCall
    ) -> Iterator[tuple[str, str, str, str]]:
        """Each as what has changed, what it was, what it is, and why."""
        before = then.decision
        after = now.decision
        if not _is_same_verdict(then, now):
            yield "verdict", _in_words(then), _in_words(now), _reason_for(now)
        elif then.was_offered and not now.was_offered:
            yield "tool", "offered", "gone", after["reason"]
        if not (then.was_offered and now.was_offered and "effect" in before):
            return
        if before["effect"] != after.get("effect"):
            why = "The tool, `effect_of` or the server's `effects` gives it another."
            yield "effect", str(before["effect"]), str(after.get("effect")), why
        was_received = self._received(then)
        is_received = self._received(now)
        if before["verdict"] == after["verdict"] == "allow" and was_received != is_received:
            why = "The tool would get other values, since its parameters or defaults have changed."
            yield "arguments", _as_json(was_received), _as_json(is_received), why

    def _received(self, call: RecordedCall) -> dict[str, object]:
        """What the tool gets, less any default that is made anew for each call, such as a date."""
        tool = self._toolbox.tools.get(call.tool)
        if tool is None or tool.is_run_by_engine:
            return {}
        given = call.decision["arguments"]
        received = dict(call.decision.get("received", given))
        for name, schema in tool.schema.get("properties", {}).items():
            if name not in given and "default" not in schema:
                received.pop(name, None)
        return received

    def _never_compared(self) -> Iterator[str]:
        """What no replay of this run can compare."""
        calls = self._then.calls.values()
        servers = set()
        for call in calls:
            if (tool := self._toolbox.tools.get(call.tool)) and tool.server:
                servers.add(tool.server)
        for server in sorted(servers):
            yield f"Whether the MCP server '{server}' still has the same tools. It was not started."
        if calls and not any("full_name" in call.decision for call in calls):
            yield "Whether the tools' effects and defaults have changed. This run recorded neither."
        for turn in self._then.turns:
            if turn.has_own_schema:
                yield f"Turn {turn.number}: the schema of its result, which was not recorded."
            if turn.was_message_refused and not turn.has_whole_prompt:
                yield f"Turn {turn.number}: its refused message, which is not recorded whole."
        if withheld := self._then.record.withheld:
            yield f"The flags that held a secret, and were not saved: {', '.join(withheld)}."


def _is_same_verdict(then: RecordedCall, now: RecordedCall) -> bool:
    if then.was_stopped_early and not then.has_parked:
        return now.verdict in ("invalid", "postponed")
    if then.was_stopped_early:  # It was asked about, and its file changed while it waited.
        return now.was_asked
    return then.verdict == now.verdict


def _in_words(call: RecordedCall) -> str:
    """A new question has no answer on record, so what the replay answered is left out."""
    if call.was_asked and call.verdict != "invalid" and call.decision.get("decided_by") in _PEOPLE:
        return "asked"
    return call.verdict


def _reason_for(call: RecordedCall) -> str:
    decision = call.decision
    if call.verdict == "allowed":
        return _ALLOWED_BY.get(decision.get("decided_by", ""), "It needs nobody.")
    if call.verdict == "invalid":
        return shorten(call.result.text, _SHOWN) if call.result else "Its arguments are refused."
    if _in_words(call) != "asked":
        return str(decision.get("reason", ""))
    if source := decision.get("after_untrusted"):
        return f"It needs a person, by a rule, by the mode, or since the run has read {source}."
    return "It needs a person, by a rule or by the mode."


def _message_differences(turn: RecordedTurn, played: PlayedTurn) -> Iterator[Difference]:
    was_refused = turn.was_message_refused
    if played.refusal and not was_refused:
        yield Difference(turn.number, "message", "accepted", "refused", played.refusal)
    if was_refused and not played.refusal and turn.has_whole_prompt:
        why = "The agent's guard_prompt no longer refuses it."
        yield Difference(turn.number, "message", "refused", "accepted", why)


def _ending_differences(turn: RecordedTurn, played: PlayedTurn) -> Iterator[Difference]:
    """An answer that was good enough must still be."""
    if turn.status == "done" and played.status not in ("done", "refused", "parked"):
        yield Difference(turn.number, "ending", "done", "not done", played.why)


def _as_json(arguments: object) -> str:
    return shorten(json.dumps(arguments, ensure_ascii=False), _SHOWN)
