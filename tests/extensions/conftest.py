import pytest

from agentkit import Session
from tests.support.sessions import Person, Plain, in_loop


@pytest.fixture
def use(project, model):
    """Make scripted calls through the gate, with no model. A function among them is just run."""

    @in_loop
    async def use(*steps, agent=Plain, said=(), **settings):
        person, results = Person(*said, *["yes"] * 20), []
        async with Session.open(agent, project=project, asker=person, **settings) as session:
            for step in steps:
                if callable(step):
                    step(session)
                else:
                    results.append(await session.call_tool(step.tool, **step.arguments))
        return results

    return use
