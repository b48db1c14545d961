"""The tools with which the model puts a question to the person."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from agentkit.asking import Answer, Question
from agentkit.gates.policy import short_name
from agentkit.i18n import _
from agentkit.spec.agent import AgentSpec
from agentkit.spec.member import Member
from agentkit.spec.tools import tool
from agentkit.toolbox.methods import tools_of
from agentkit.toolbox.tool import Arguments, Tool

PLAN_TOOL = "mcp__agentkit__present_plan"


def asking_tools(
    agent: AgentSpec[Any], leave_plan_mode: Callable[[], str] | None
) -> Iterator[Tool]:
    """The tools that ask a question, in the agent's own words where it gives any.

    A delegate has no way to `leave_plan_mode`, and so presents no plan.
    """
    agent_texts: dict[str, Mapping[str, str]] = {
        "request_approval": agent.approval_texts,
        "request_manual_step": agent.manual_intervention,
    }
    for asking_tool in tools_of(_Asking(agent, leave_plan_mode or str), "agentkit"):
        name = short_name(asking_tool.name)
        if name == "request_manual_step" and not agent.manual_intervention:
            continue
        if asking_tool.name == PLAN_TOOL and leave_plan_mode is None:
            continue
        texts = agent_texts.get(name, {})
        description = texts.get("description", asking_tool.description)
        yield replace(asking_tool, effect=None, description=description)


class _Asking(Member):
    """The tools, each after the method that builds its question.

    Their descriptions are terse because every request carries them.
    """

    def __init__(self, agent: AgentSpec[Any], leave_plan_mode: Callable[[], str]) -> None:
        self._agent = agent
        self._leave_plan_mode = leave_plan_mode

    def _approval(self, arguments: Arguments) -> Question:
        texts = self._agent.approval_texts
        title = texts.get("title", _("Go ahead?"))
        options = (texts.get("yes", _("Yes")), texts.get("no", _("No")))
        return Question(title, arguments["summary"], options, "approval")

    @tool(effect="read", question=_approval, label=lambda args: _("Ask for approval"))
    async def request_approval(self, summary: str, answer: Answer) -> str:
        """Get the person's yes for a weighty step. Tools that need one ask by themselves."""
        return f"The person said {answer.text}"

    def _choice(self, arguments: Arguments) -> Question:
        options = tuple(arguments["options"])
        return Question(arguments["question"], options=options, multiple=arguments["multiple"])

    @tool(effect="read", question=_choice, label=lambda args: _("Ask a question"))
    async def ask_human(
        self, question: str, answer: Answer, options: Sequence[str] = (), multiple: bool = False
    ) -> str:
        """Ask the person what you cannot find out yourself."""
        if not answer.text:
            return "The person gave no answer."
        return f"The person answered: {answer.text}"

    def _plan(self, arguments: Arguments) -> Question:
        options = (_("Run it"), _("Keep planning"), _("Cancel"))
        return Question(_("Run this plan?"), arguments["plan"], options, "plan")

    @tool(effect="read", question=_plan, label=lambda args: _("Present the plan"))
    async def present_plan(self, plan: str, answer: Answer) -> str:
        """In plan mode, show your finished plan for approval."""
        if answer.text == "yes":
            mode = self._leave_plan_mode()
            return f"Approved. The mode is now {mode}: carry out the plan."
        if answer.text == "cancel":
            return "The person cancelled the plan. Do not carry it out, and end your turn."
        return f"Keep planning. The person said {answer.text}"

    def _manual(self, arguments: Arguments) -> Question:
        texts = self._agent.manual_intervention
        title = texts.get("title", _("A step needs doing by hand"))
        options = (_("Done"), _("Give up"))
        return Question(title, texts.get("detail", ""), options, "manual")

    @tool(effect="read", question=_manual, label=lambda args: _("Ask for a step by hand"))
    async def request_manual_step(self, answer: Answer) -> str:
        """Have the person do by hand a step that you cannot."""
        if answer.text == "yes":
            return "The person has done it."
        return f"The person gave up ({answer.text})."
