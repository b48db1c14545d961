"""Each way to answer a question.

`answer(run, word, ready)` gets as far as a person would who is looking at the question, calls
`ready`, and then answers. It returns the route's refusal, or None if the answer was taken.
"""

import asyncio
import getpass
import runpy
import threading

import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client

from agentkit import StaleQuestionError, inbox
from tests.support.command import REPO


class Route:
    by = getpass.getuser()
    resumes = True
    """Whether it carries a parked run on by itself."""
    is_told = True
    """Whether it hears that another answer came first."""

    def __init__(self, site):
        self.site = site


class Command(Route):
    words = ("answer",)

    def answer(self, run, word, ready):
        ready()
        process = self.site.agentkit.start(*self.words, run.id, word, "--question", run.question.id)
        _out, err = process.communicate(timeout=100)
        assert process.returncode in (0, 2, 5), err
        return err if process.returncode == 2 else None


class JobsCommand(Command):
    words = ("jobs", "answer")
    resumes = False


class File(Route):
    by = "answer.txt"
    resumes = False
    is_told = False

    def answer(self, run, word, ready):
        ready()
        (run.folder / "answer.txt").write_text(f"{run.question.id}\n{word}\n")


class Library(Route):
    resumes = False

    def answer(self, run, word, ready):
        ready()
        try:
            inbox.answer(run, word)
        except StaleQuestionError as refusal:
            return str(refusal)
        return None


class Http(Route):
    by = "http"

    def __init__(self, site):
        self.http = site.server.http

    def answer(self, run, word, ready):
        listed = self.http.get("/v1/runs?waiting=1").json()
        assert [found["question"]["id"] for found in listed] == [run.question.id]
        ready()
        body = {"question": run.question.id, "answer": word}
        response = self.http.post(f"/v1/runs/{run.id}/answer", json=body)
        assert response.status_code in (202, 409), response.text
        return response.json()["error"]["message"] if response.status_code == 409 else None


class Mcp(Route):
    by = "mcp"

    def __init__(self, site):
        self.server = site.server

    def answer(self, run, word, ready):
        async def person(context, params):
            if run.question.detail not in params.message:
                return types.ElicitResult(action="cancel")
            await asyncio.to_thread(ready)
            return types.ElicitResult(action="accept", content={"answer": word})

        async def call():
            url = f"{self.server.url}/mcp"
            async with (
                httpx2.AsyncClient(headers=self.server.http.headers, timeout=60) as http,
                Client(
                    streamable_http_client(url, http_client=http), elicitation_callback=person
                ) as client,
            ):
                return await client.call_tool("shop", {"prompt": "Go on.", "run": run.id})

        text = asyncio.run(call()).content[0].text
        return text if "no longer open" in text else None


class Telegram(Route):
    by = "telegram:11"

    def __init__(self, site):
        plugins_own = runpy.run_path(str(REPO / "plugins/agentkit-telegram/tests/conftest.py"))
        self.api = site.stack.enter_context(plugins_own["BotApi"]())
        threading.Thread(target=self.api.serve_forever, args=(0.01,), daemon=True).start()
        site.stack.callback(self.api.shutdown)
        env = {"TELEGRAM_BOT_TOKEN": self.api.token, "TELEGRAM_API_URL": self.api.url}
        site.agentkit.start("telegram", "shop", "--allow", self.api.owner, env=env)

    def answer(self, run, word, ready):
        message = self.api.expect(run.question.detail)
        button = message.buttons[word.title()]
        ready()
        return self.api.toast(self.api.press(message, button))


ROUTES = [Command, File, Library, Http, Mcp, Telegram, JobsCommand]
