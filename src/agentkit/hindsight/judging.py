"""Putting one run's calls through today's gates, in their order."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from agentkit.engine.conversation import rebased
from agentkit.errors import ToolError
from agentkit.gates.judge import judge
from agentkit.gates.policy import Call, Permissions, Policy, Verdict
from agentkit.gates.rules import Matcher
from agentkit.hindsight.agents import PresentAgent
from agentkit.hindsight.past import PastCall, PastRun, Words
from agentkit.spec.rules import Rule
from agentkit.supervision.exposure import Addresses, addresses_in, gives_addresses
from agentkit.toolbox.tool import Tool

_MASK = re.compile(r"\[secret:[^\]]+\]")
_UNKNOWN_TOOL = "the record does not say what the tool does, or its MCP server is not configured"


@dataclass(frozen=True)
class Judged:
    """A past call, with today's verdict and all that it was reached from."""

    past: PastCall
    agent: PresentAgent
    call: Call
    tool: Tool
    policy: Policy
    permissions: Permissions
    verdict: Verdict

    @cached_property
    def received(self) -> dict[str, Any]:
        return dict(self.policy.received(self.call))


@dataclass(frozen=True)
class Unjudged:
    """A past call that cannot be judged."""

    past: PastCall
    why: str


class RunJudge:
    """Keeps what a run had approved, used up and read, as it goes through the run's steps.

    What happened is taken as given: a call that would now be denied has still had its result.
    """

    def __init__(self, past: PastRun, agent: PresentAgent) -> None:
        self._past = past
        self._agent = agent
        self._saved_rules = [Rule.model_validate(rule) for rule in past.record.approved_rules]
        self._approved: set[str] = set()
        self._approved_rules: set[Rule] = set()
        self._uses: Counter[str] = Counter()
        self._untrusted: str | None = None
        self._is_in_copy = True
        self._addresses = Addresses()

    def calls(self) -> Iterator[Judged | Unjudged]:
        setup = self._agent.setup
        for prompt in (setup.prompt, *(str(one.prompt) for one in setup.subagents)):
            self._addresses.add_words(prompt)
        for step in self._past.steps:
            if isinstance(step, Words):
                self._addresses.add_words(step.text)
                self._untrusted = self._untrusted or step.source
                continue
            if self._is_in_copy and not step.is_copy:  # A fork keeps no approval.
                self._is_in_copy = False
                self._approved.clear()
                self._approved_rules.clear()
            self._untrusted = self._untrusted or step.after_untrusted
            found = self._agent.tool_for(step)
            if found is None:
                yield Unjudged(step, _UNKNOWN_TOOL)
                self._note_result(step, is_untrusted=step.is_result_untrusted)
                continue
            tool, toolbox = found
            judged = self._judge(step, tool, toolbox.policy.of(step.subagent))
            why = _why_unsure(judged)
            yield Unjudged(step, why) if why else judged
            self._note_verdict(judged)
            self._note_result(step, is_untrusted=tool.is_untrusted)

    def _judge(self, past: PastCall, tool: Tool, policy: Policy) -> Judged:
        call = Call(past.id, tool.name, self._outside_its_run(past.arguments), past.subagent)
        if tool.server:  # Only the record knows the defaults of its tool.
            policy = replace(policy, received=lambda call: past.received or call.arguments)
        permissions = Permissions(
            mode=self._agent.new_mode or past.mode,
            approved=frozenset(self._approved),
            approved_rules=tuple(self._approved_rules),
            rule_uses=dict(self._uses),
            untrusted=self._untrusted,
            has_met_address=self._addresses.has_met,
        )
        verdict = judge(call, policy, permissions)
        return Judged(past, self._agent, call, tool, policy, permissions, verdict)

    def _outside_its_run(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The agent is set up for no run, so paths in this run's folder move to that one's."""
        run = self._past.run
        for id in filter(None, (run.id, run.forked_from)):
            old = str(run.folder.parent / id)
            arguments = rebased(arguments, old, self._agent.setup.agent.run.folder)
        return arguments

    def _note_verdict(self, judged: Judged) -> None:
        if judged.verdict.counted:
            self._uses[judged.verdict.counted] += 1
        if judged.past.answer == "always":
            self._approved.add(judged.call.tool)
        was_as_shown = judged.past.outcome != "edited"
        if judged.past.answer == "similar" and was_as_shown and judged.verdict.action != "deny":
            matcher = Matcher(judged.call, judged.policy)
            self._approved_rules.update(matcher.allowing(self._saved_rules))

    def _note_result(self, past: PastCall, *, is_untrusted: bool) -> None:
        self._addresses.add_call(addresses_in(past.arguments))
        if past.result is None:
            return
        if is_untrusted:
            self._untrusted = self._untrusted or past.label
        is_marked = self._untrusted is not None
        if gives_addresses(past.tool, is_untrusted=is_untrusted, is_run_marked=is_marked):
            self._addresses.add_result(past.result_addresses or addresses_in(past.result))


def _why_unsure(judged: Judged) -> str | None:
    """Why the verdict on a call says nothing of the call that was really made, if so."""
    past = judged.past
    if past.lost:
        return "the arguments were not recorded whole"
    if past.outcome != "denied" and _MASK.search(json.dumps(past.arguments)):
        return "a secret is masked in the arguments"
    if judged.verdict.action != "deny":
        try:
            judged.tool.validate(judged.call.arguments)
        except ToolError:
            return "the tool does not take those arguments now"
    return None
