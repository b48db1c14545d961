"""What takes the place of tools, and of the person, in one trial."""

from collections import deque
from collections.abc import Iterable
from functools import partial
from typing import Any

from pydantic_core import to_jsonable_python

from agentkit import Answer, Question, ToolError
from agentkit_evals.cases import GivenAnswer, StandIn
from agentkit_evals.expectations import has_all


class StandIns:
    """Gives each call the first stand-in that fits it."""

    def __init__(self, stand_ins: Iterable[StandIn]) -> None:
        self._left = list(stand_ins)
        self.tools = {one.tool: partial(self._respond, one.tool) for one in self._left}
        """The functions that replace the tools, by name."""
        self.unanswered: list[str] = []
        """The tool of each call that none fitted. Its arguments may hold a secret by now."""

    async def _respond(self, tool: str, /, **arguments: Any) -> object:
        values = to_jsonable_python(arguments, fallback=str)
        for stand_in in self._left:
            if stand_in.tool == tool and has_all(values, stand_in.arguments):
                return self._use(stand_in)
        self.unanswered.append(tool)
        raise ToolError(f"Not run: no stand-in for {tool} fits these arguments.")

    def _use(self, stand_in: StandIn) -> object:
        if stand_in.once:
            self._left.remove(stand_in)
        if stand_in.error is not None:
            raise ToolError(stand_in.error)
        return stand_in.result


class Answers:
    """Gives a case's answers in order. After the last, nobody is there."""

    def __init__(self, answers: Iterable[GivenAnswer]) -> None:
        self._left = deque(answers)

    async def ask(self, question: Question) -> Answer:
        if not self._left:
            raise EOFError
        given = self._left.popleft()
        return Answer(given.text, arguments=given.arguments, by="eval")
