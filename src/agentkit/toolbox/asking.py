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


def asking_tools(agent: AgentSpec[Any], leave_plan_mode: Callable[[], str]) -> Iterator[Tool]:
    worded: dict[str, Mapping[str, str]] = {
        "request_approval": agent.approval_texts,
        "request_manual_step": agent.manual_intervention,
    }
    for made in tools_of(_Asking(agent, leave_plan_mode), "agentkit"):
        name = short_name(made.name)
        if name != "request_manual_step" or agent.manual_intervention:
            description = worded.get(name, {}).get("description", made.description)
            yield replace(made, effect=None, description=description)


class _Asking(Member):
    """The descriptions are terse because every request carries them."""

    def __init__(self, agent: AgentSpec[Any], leave_plan_mode: Callable[[], str]) -> None:
        self._agent, self._leave_plan_mode = agent, leave_plan_mode

    def _approval(self, arguments: Arguments) -> Question:
        texts = self._agent.approval_texts
        options = texts.get("yes", _("Yes")), texts.get("no", _("No"))
        return Question(
            texts.get("title", _("Go ahead?")), arguments["summary"], options, "approval"
        )

    @tool(effect="read", question=_approval, label=lambda a: _("Ask for approval"))
    async def request_approval(self, summary: str, answer: Answer) -> str:
        """Get the person's yes for a weighty step. Tools that need one ask by themselves."""
        return f"The person said {answer.text}"

    def _choice(self, arguments: Arguments) -> Question:
        options = tuple(arguments["options"])
        return Question(arguments["question"], options=options, multiple=arguments["multiple"])

    @tool(effect="read", question=_choice, label=lambda a: _("Ask a question"))
    async def ask_human(
        self, question: str, answer: Answer, options: Sequence[str] = (), multiple: bool = False
    ) -> str:
        """Ask the person what you cannot find out yourself."""
        return (
            f"The person answered: {answer.text}" if answer.text else "The person gave no answer."
        )

    def _plan(self, arguments: Arguments) -> Question:
        options = _("Run it"), _("Keep planning"), _("Cancel")
        return Question(_("Run this plan?"), arguments["plan"], options, "plan")

    @tool(effect="read", question=_plan, label=lambda a: _("Present the plan"))
    async def present_plan(self, plan: str, answer: Answer) -> str:
        """In plan mode, show your finished plan for approval."""
        if answer.text == "yes":
            return f"Approved. The mode is now {self._leave_plan_mode()}: carry out the plan."
        if answer.text == "cancel":
            return "The person cancelled the plan. Do not carry it out, and end your turn."
        return f"Keep planning. The person said {answer.text}"

    def _manual(self, arguments: Arguments) -> Question:
        texts = self._agent.manual_intervention
        title = texts.get("title", _("A step needs doing by hand"))
        return Question(title, texts.get("detail", ""), (_("Done"), _("Give up")), "manual")

    @tool(effect="read", question=_manual, label=lambda a: _("Ask for a step by hand"))
    async def request_manual_step(self, answer: Answer) -> str:
        """Have the person do by hand a step that you cannot."""
        return (
            "The person has done it."
            if answer.text == "yes"
            else f"The person gave up ({answer.text})."
        )
