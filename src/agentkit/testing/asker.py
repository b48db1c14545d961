"""The person of a rehearsal."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from agentkit.asking import Answer, Question

ScriptedAnswer: TypeAlias = str | tuple[str, Mapping[str, Any]]
"""What the person says. A pair is a yes and the arguments to change."""


class ScriptedAsker:
    """Gives the answers in order. After the last, it acts as if the person had left."""

    def __init__(self, answers: Iterable[ScriptedAnswer] = ()) -> None:
        self.answers = deque(answers)
        """Those that have yet to be given."""

    async def ask(self, question: Question) -> Answer:
        if not self.answers:
            raise EOFError
        answer = self.answers.popleft()
        if isinstance(answer, str):
            return Answer(answer)
        text, arguments = answer
        return Answer(text, arguments=arguments)
