import pytest

from agentkit import Session
from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Shell, in_loop


@pytest.fixture
def bash(project, model):
    """Runs commands in one session. A function among them is called at that point instead."""
    write_files(project, {"open.txt": "open", "payroll/a": "canary", "out/keep/k.pem": "canary"})

    @in_loop
    async def bash(*steps, timeout=20_000, **settings):
        usual = {"denied_paths": ["payroll/", "*.pem"], "writable_dirs": ["out"]}
        settings = {"project": project, "mode": "autonomous", **usual, **settings}
        texts = []
        async with Session.open(Shell, **settings) as session:
            for step in steps:
                if callable(step):
                    step()
                else:
                    result = await session.call_tool("Bash", command=step, timeout=timeout)
                    texts.append(result.text)
        return "\n".join(texts)

    return bash
