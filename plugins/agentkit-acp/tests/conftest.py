"""An editor made of the protocol library's own client, and a real `agentkit acp` behind it."""

import asyncio
import inspect
import json
import os
import shutil
import sys
from collections import deque
from pathlib import Path

import pytest

from agentkit.testing import ScriptedModel

SECRET = "hunter2-0123456789"


class Editor:
    """Keeps every message as it was on the wire, and answers questions from a queue."""

    def __init__(self, env, folder, *arguments):
        from acp import connect_to_agent  # Slow to import, so not while tests are collected.

        self.env = env
        self.received = []
        self.answers = deque()
        """For each question: an option's kind, a whole response, or a function that gives one."""
        self.session = None
        self.stderr = folder / f"stderr-{os.urandom(4).hex()}"
        self._runner = asyncio.Runner()
        self._sessions = set()

        async def start():
            command = [sys.executable, "-m", "agentkit", "acp", *arguments]
            pipe = asyncio.subprocess.PIPE
            with self.stderr.open("w") as stderr:
                self.process = await asyncio.create_subprocess_exec(
                    *command, stdin=pipe, stdout=pipe, stderr=stderr, env=env, cwd=folder
                )
            streams = (self.process.stdin, self.process.stdout)
            self.agent = connect_to_agent(
                self, *streams, use_unstable_protocol=True, observers=[self._observe]
            )

        self.run(start())

    def run(self, coroutine):
        return self._runner.run(asyncio.wait_for(coroutine, 90))

    def wait_for(self, condition):
        async def poll():
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.01)

        self.run(poll())

    def initialize(self, **capabilities):
        from acp.schema import ClientCapabilities

        return self.run(self.agent.initialize(1, ClientCapabilities(**capabilities)))

    def new(self, project, servers=()):
        response = self.run(self.agent.new_session(str(project), mcp_servers=list(servers)))
        self.session = response.session_id
        self._sessions.add(self.session)
        return response

    def load(self, project, session, servers=()):
        self.received.clear()
        self.session = session
        self._sessions.add(session)
        return self.run(self.agent.load_session(str(project), session, list(servers)))

    def close_session(self):
        self.run(self.agent.close_session(self.session))

    def prompting(self, *parts):
        blocks = [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts]
        return self.agent.prompt(self.session, blocks)

    def prompt(self, *parts):
        """Forget what has been received, send a prompt, and return its stop reason."""
        self.received.clear()
        return self.run(self.prompting(*parts)).stop_reason

    def refusal(self, action, *arguments):
        """The error that an action of this editor's must get."""
        from acp import RequestError

        with pytest.raises(RequestError) as caught:
            action(*arguments)
        return caught.value

    def requests(self, method="session/request_permission"):
        return [message["params"] for message in self.received if message.get("method") == method]

    def updates(self, *kinds):
        updates = [params["update"] for params in self.requests("session/update")]
        return [update for update in updates if update["sessionUpdate"] in kinds]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"].get("text", "") for update in self.updates(kind))

    def cards(self):
        """Each tool call as it stands after all its updates."""
        cards = {}
        for update in self.updates("tool_call", "tool_call_update"):
            cards.setdefault(update["toolCallId"], {}).update(update)
        return list(cards.values())

    @property
    def wire(self):
        return json.dumps(self.received)

    def reset(self):
        while self._sessions:
            self.run(self.agent.close_session(self._sessions.pop()))
        self.received.clear()
        self.answers.clear()

    def leave(self):
        """Close the connection, and return the command's exit code."""
        self.process.stdin.close()
        code = self.run(self.process.wait())
        self.run(self.agent.close())
        self._runner.close()
        return code

    async def session_update(self, **_params):
        pass

    async def request_permission(self, options, **_params):
        answer = await self._next_answer()
        for option in options:
            if answer in (option.kind, option.name):
                return {"outcome": {"outcome": "selected", "optionId": option.option_id}}
        return answer

    async def create_elicitation(self, **_params):
        return await self._next_answer()

    async def _next_answer(self):
        answer = self.answers.popleft()
        if callable(answer):
            answer = answer()
        return await answer if inspect.isawaitable(answer) else answer

    def _observe(self, event):
        if event.direction == "incoming":
            self.received.append(event.message)


@pytest.fixture(scope="session")
def start_editor(tmp_path_factory):
    """Starts `agentkit acp` with a scratch home, and with the workshop installed."""
    folder = tmp_path_factory.mktemp("acp")
    info = folder / "site" / "workshop-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: acp-workshop\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[agentkit]\nworkshop = workshop_agent\n")
    shutil.copy(Path(__file__).with_name("workshop_agent.py"), folder / "site")
    (folder / "home" / "agentkit").mkdir(parents=True)
    env = {
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "HOME": str(folder / "home"),
        "AGENTKIT_HOME": str(folder / "home" / "agentkit"),
        "PYTHONPATH": str(folder / "site"),
    }

    def start(*arguments, **variables):
        return Editor(env | variables, folder, *arguments)

    start.env = env
    return start


@pytest.fixture(scope="session")
def shared_editor(start_editor):
    editor = start_editor("workshop")
    yield editor
    assert editor.leave() == 0
    assert "Traceback" not in editor.stderr.read_text()


@pytest.fixture
def editor(shared_editor, model):
    """Tests share one process, since each takes seconds to start."""
    shared_editor.initialize()
    yield shared_editor
    assert not shared_editor.answers, "A question was never asked."
    shared_editor.reset()


@pytest.fixture
def model(start_editor):
    """The user's config names it. That is read for each session, unlike a process's variables."""
    with ScriptedModel() as scripted:
        Path(start_editor.env["AGENTKIT_HOME"], "agentkit.toml").write_text(
            f'[provider]\nbase_url = "{scripted.url}"\napi_key = "scripted-model-key"\n'
            f'max_retries = 0\n[secrets]\npassword = "{SECRET}"\n'
        )
        yield scripted


@pytest.fixture
def secret():
    return SECRET


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "agentkit.toml").touch()
    return tmp_path / "project"


@pytest.fixture
def orders(project):
    (project / "orders.txt").touch()
    return lambda: (project / "orders.txt").read_text().split()
