"""A recording as the turns, stand-ins and verdicts of a rehearsal.

Each question is answered on the spot, and subagents take turns, so that the test is the same
each time.
"""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from agentkit.gates.paths import PATH_ARGUMENTS
from agentkit.gates.policy import RESULT_TOOL
from agentkit.replay.anonymising import Anonymiser
from agentkit.replay.recording import RecordedCall, RecordedReply, RecordedTurn, Recording
from agentkit.replay.source import Invocation
from agentkit.spec.settings import Mode
from agentkit.supervision.exposure import addresses_in

_KEPT_OF_A_TEXT = 200
_CARRY_ON = "Carry on."
_WITHOUT_STAND_IN = ("Agent", RESULT_TOOL)


@dataclass
class ScriptedTurn:
    """The arguments of one `Turn`."""

    prompt: str
    settings: dict[str, object] = field(default_factory=dict)
    script: list[object] = field(default_factory=list)
    answers: list[object] = field(default_factory=list)


class Script:
    """What a test needs to play a recording again, with no secret or machine's path in it."""

    def __init__(self, recording: Recording, project: Path, anonymise: Anonymiser) -> None:
        self._recording = recording
        self._project = project
        self._anonymise = anonymise
        self._mode: Mode | None = None
        self._has_left_plan = False
        self._is_fork_due = False
        self._has_ended = True
        self._used_addresses = set(addresses_in(self._all_arguments()))
        self.turns: list[ScriptedTurn] = []
        self.results: dict[str, list[object]] = {}
        """What each tool that needs a stand-in returned. Empty if it never ran."""
        self.verdicts: list[tuple[str, str]] = []
        self.left_out: list[str] = []
        """A sentence on each call that the test does not make."""
        for turn in recording.turns:
            self._add_turn(turn)

    def _add_turn(self, turn: RecordedTurn) -> None:
        for call in turn.calls:
            if call.is_direct:
                self._leave_out(call, "no model made it")
        self._is_fork_due |= turn.begins_fork
        if not turn.has_spoken:
            return
        if turn.prompt or self._is_fork_due or self._has_ended:
            self._begin(turn.prompt["text"] if turn.prompt else _CARRY_ON)
        if turn.prompt and "source" in turn.prompt:
            self.turns[-1].settings["untrusted"] = self._anonymise(turn.prompt["source"])
        steering = dict(turn.steering)
        for reply in turn.replies:
            for position in list(steering):
                if position < reply.calls[0].position:
                    self._begin(steering.pop(position))
            self._follow_mode(reply.calls[0])
            self.turns[-1].script += self._steps(reply)
        has_given_result = any(call.tool == RESULT_TOOL for call in turn.calls)
        if turn.answer is not None and not has_given_result and turn.status != "parked":
            self.turns[-1].script.append(self._shortened(turn.answer))
        self._has_ended = turn.status != "parked"

    def _begin(self, prompt: str) -> None:
        self.turns.append(ScriptedTurn(self._anonymise(prompt)))
        if self._is_fork_due and len(self.turns) > 1:
            self.turns[-1].settings["fork"] = True
        self._is_fork_due = False

    def _follow_mode(self, call: RecordedCall) -> None:
        """A mode that changed within a turn begins another."""
        mode = call.modes[0] if call.modes else None
        if mode is None and len(self.turns) == 1 and not self.verdicts:
            mode = self._recording.record.options.get("mode")
        if mode is None or mode == self._mode:
            return
        if self._mode or not self._has_left_plan:
            if self.turns[-1].script:
                self._begin(_CARRY_ON)
            self.turns[-1].settings["mode"] = mode
        self._mode = mode

    def _steps(self, reply: RecordedReply) -> list[object]:
        """One step for the reply, but for each task for a subagent, which gets its own."""
        groups: list[list[Invocation]] = [[]]
        for call in reply.calls:
            if not self._is_kept(call):
                continue
            if call.tool == "Agent":
                groups += [[self._step(call)], []]
            else:
                groups[-1].append(self._step(call))
        steps: list[object] = []
        for group in filter(None, groups):
            steps.append(group[0] if len(group) == 1 else Invocation("reply", group))
        return steps

    def _step(self, call: RecordedCall) -> Invocation:
        self.verdicts.append((self._anonymise(call.name), call.verdict))
        if call.was_asked and call.verdict != "parked":
            self.turns[-1].answers.append(self._answer(call))
        if call.is_approved_plan:
            self._mode = None
            self._has_left_plan = True
        self._keep_result(call)
        arguments = self._anonymise(call.arguments)
        if call.tool != "Agent" or not {"subagent_type", "prompt"} <= arguments.keys():
            return Invocation("call", [self._name(call)], arguments)
        script: list[object] = []
        for reply in self._recording.tasks.get(call.id, ()):
            script += self._steps(reply) if reply.calls else [self._shortened(reply.text)]
        task = str(arguments["prompt"]).strip()
        return Invocation("delegate", [arguments["subagent_type"], task, script])

    def _is_kept(self, call: RecordedCall) -> bool:
        if call.was_stopped_early:  # It was not judged in full, and the model could try again.
            return False
        if call.verdict == "parked" and not self._is_still_waiting(call):
            return False
        if call.is_cut:
            self._leave_out(call, "the end of an argument was not recorded")
            return False
        if call.tool in PATH_ARGUMENTS and (why := self._why_path_is_local(call)):
            self._leave_out(call, why)
            return False
        return True

    def _leave_out(self, call: RecordedCall, why: str) -> None:
        self.left_out.append(f"Turn {call.turn.number}, {call.name}: {why}.")

    def _is_still_waiting(self, call: RecordedCall) -> bool:
        later = self._recording.turns[self._recording.turns.index(call.turn) + 1 :]
        return call.answer is None and not any(turn.replies or turn.answer for turn in later)

    def _why_path_is_local(self, call: RecordedCall) -> str | None:
        """Why a file tool's call would be judged otherwise in a scratch folder, if it would."""
        given = call.arguments.get(PATH_ARGUMENTS[call.tool])
        if given is None and call.tool == "Glob":
            given = call.arguments.get("pattern")
        path = Path(os.path.normpath(self._project / str(given or "").strip()))
        is_inside = path.is_relative_to(self._project)
        if is_inside and "\0" not in str(path) and Path(os.path.realpath(path)) != path:
            return "its path goes through a link"
        if call.verdict != "denied" and (not is_inside or ".agentkit" in path.parts):
            return "its path is not one of the project's files"
        return None

    def _answer(self, call: RecordedCall) -> object:
        if call.answer is None:
            return "no"
        if call.verdict == "declined" and call.decision.get("decided_by") == "mode":
            return "no"  # The mode had changed by the time of the yes.
        text = self._shortened(call.answer.text)
        if call.answer.arguments:
            return (text, self._anonymise(dict(call.answer.arguments)))
        return text

    def _name(self, call: RecordedCall) -> str:
        """The short name, unless the run called two tools that share it."""
        for other in self._recording.calls.values():
            if other.name == call.name and other.tool != call.tool and other.was_offered:
                return str(self._anonymise(call.tool))
        return str(self._anonymise(call.name))

    def _keep_result(self, call: RecordedCall) -> None:
        is_hosts_question = call.tool.endswith(f"agentkit__{call.name}")
        if call.tool in _WITHOUT_STAND_IN or is_hosts_question or not call.was_offered:
            return
        results = self.results.setdefault(self._name(call), [])
        if call.result and call.verdict in ("allowed", "approved"):
            text = self._shortened(call.result.text)
            results.append(Invocation("RuntimeError", [text]) if call.result.is_error else text)

    def _shortened(self, text: str) -> str:
        """The start of a text, and those of its addresses that a call went on to use."""
        whole: str = self._anonymise(text)
        if len(whole) <= _KEPT_OF_A_TEXT:
            return whole or "..."
        used = [address for address in addresses_in(whole) if address in self._used_addresses]
        return " ".join([whole[:_KEPT_OF_A_TEXT].rsplit(" ", 1)[0], "...", *used])

    def _all_arguments(self) -> str:
        arguments = [call.arguments for call in self._recording.calls.values()]
        return json.dumps(arguments, ensure_ascii=False)
