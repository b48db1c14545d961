"""A Bot API server on loopback, and a bot that talks to it."""

import asyncio
import html
import itertools
import json
import os
import re
import threading
import time
from collections import defaultdict, deque
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest

from agentkit.testing import ScriptedModel
from agentkit_telegram.bot import serve
from agentkit_telegram.options import Options

TOKEN = "4242:loopback-only_0123456789abcdefghij"
OWNER, FRIEND = 11, 22


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)
    return found


class RefusalError(Exception):
    """The status, the description, and any `parameters`."""


@dataclass
class Sent:
    id: int
    chat: int
    text: str
    """As a person sees it."""
    buttons: dict[str, str]
    at: float


def parsed(markup):
    """The text of a message in HTML, which must be well formed and fit."""
    bare = re.sub(r"<(b|i|pre)>([^<>]*)</\1>", r"\2", markup)
    if re.search(r"[<>]|&(?!(lt|gt|amp|quot);)", bare):
        raise RefusalError(400, "Bad Request: can't parse entities")
    text = html.unescape(bare)
    if not text.strip() or len(text.encode("utf-16-le")) > 2 * 4096:
        raise RefusalError(400, "Bad Request: message is empty or too long")
    return text


def buttons_in(fields):
    rows = json.loads(fields.get("reply_markup", "{}")).get("inline_keyboard", [])
    buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
    if len(buttons) > 100 or not all(1 <= len(data.encode()) <= 64 for data in buttons.values()):
        raise RefusalError(400, "Bad Request: BUTTON_DATA_INVALID")
    return buttons


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        fields = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        try:
            status, body = 200, {"ok": True, "result": self.server.call(self.path, fields)}
        except RefusalError as refusal:
            status = refusal.args[0]
            names = ("error_code", "description", "parameters")
            body = {"ok": False, **dict(zip(names, refusal.args, strict=False))}
        with suppress(OSError):  # A bot that stops leaves its poll behind.
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


class BotApi(ThreadingHTTPServer):
    token, owner, friend = TOKEN, OWNER, FRIEND

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sent, self.calls, self.acknowledged = [], [], {}
        self._faults, self._updates, self._read = defaultdict(deque), [], set()
        self._ids, self._changed = itertools.count(1), threading.Condition()

    def fail(self, method, *faults):
        """How the next calls end: each a status and a description, or None for success."""
        self._faults[method].extend(faults)

    def write(self, text, user=OWNER, chat=None, reply_to=None):
        message = self._message(next(self._ids), chat or user, text=text)
        if reply_to:
            message["reply_to_message"] = self._message(reply_to.id, reply_to.chat)
        self._push(message={**message, "from": self._user(user)})

    def press(self, message, data, user=OWNER):
        id = str(next(self._ids))
        press = {"id": id, "from": self._user(user), "chat_instance": "1", "data": data}
        self._push(callback_query={**press, "message": self._message(message.id, user)})
        return id

    def toast(self, press):
        wait_for(lambda: press in self.acknowledged)
        return self.acknowledged[press]

    def expect(self, text, chat=OWNER):
        """A message with that text that no earlier `expect` returned."""

        def fits(m):
            return m.chat == chat and text in m.text and m.id not in self._read

        message = wait_for(lambda: next(filter(fits, self.sent), None))
        self._read.add(message.id)
        return message

    def call(self, path, fields):
        prefix, _, method = path.rpartition("/")
        self.calls.append((method, time.monotonic()))
        if prefix != f"/bot{TOKEN}":
            raise RefusalError(401, "Unauthorized")
        if self._faults[method] and (fault := self._faults[method].popleft()):
            raise RefusalError(*fault)
        match method:
            case "getMe":
                return {"id": 4242, "is_bot": True, "first_name": "Bot", "username": "loop_bot"}
            case "getUpdates":
                return self._poll(int(fields.get("offset", 0)))
            case "sendMessage":
                assert fields["parse_mode"] == "HTML"
                assert json.loads(fields["link_preview_options"])["is_disabled"]
                id, chat, text = next(self._ids), int(fields["chat_id"]), parsed(fields["text"])
                self.sent.append(Sent(id, chat, text, buttons_in(fields), time.monotonic()))
                return self._message(id, chat, text=text)
            case "editMessageReplyMarkup":
                [message] = [m for m in self.sent if m.id == int(fields["message_id"])]
                message.buttons = buttons_in(fields)
            case "answerCallbackQuery":
                self.acknowledged[fields["callback_query_id"]] = fields.get("text")
        return True

    def _poll(self, offset):
        with self._changed:
            self._updates = [u for u in self._updates if u["update_id"] >= offset]
            self._changed.wait_for(lambda: self._updates, timeout=1)
            return list(self._updates)

    def _push(self, **update):
        with self._changed:
            self._updates.append({"update_id": next(self._ids), **update})
            self._changed.notify_all()

    def is_drained(self):
        return not self._updates

    def _user(self, id):
        return {"id": id, "is_bot": False, "first_name": "Ada"}

    def _message(self, id, chat, **more):
        kind = "private" if chat > 0 else "group"
        return {"message_id": id, "date": 1, "chat": {"id": chat, "type": kind}, **more}


@pytest.fixture
def until():
    return wait_for


@pytest.fixture(autouse=True)
def api(tmp_path, monkeypatch):
    """Also keeps every test from the developer's own settings, and from the real service."""
    for name in list(os.environ):
        ours = name.startswith(("AGENTKIT_", "ANTHROPIC_", "CLAUDE", "TELEGRAM_", "XDG_", "LC_"))
        if ours or name == "LANGUAGE" or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AGENTKIT_HOME", str(tmp_path / "home" / "agentkit"))
    monkeypatch.setenv("LANG", "C.UTF-8")
    with BotApi() as server:
        monkeypatch.setenv("TELEGRAM_API_URL", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def model(api, monkeypatch):
    with ScriptedModel() as scripted:
        for name, value in scripted.env.items():
            monkeypatch.setenv(name, value)
        yield scripted


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Installs an agent, and returns what it has ordered."""
    site, orders = tmp_path / "site", tmp_path / "orders.txt"
    info, module = site / "shop-1.dist-info", f"shop_{os.urandom(4).hex()}"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: telegram-shop\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[agentkit]\ntelegram-shop = {module}\n")
    (site / f"{module}.py").write_text(f'''
from agentkit import AgentSpec, hookimpl, tool

class Shop(AgentSpec):
    name = "shop"
    prompt = "You run a shop."

    @tool(label="Order stock")
    def order(self, item: str) -> str:
        """Order an item."""
        with open({str(orders)!r}, "a") as file:
            print(item, file=file)
        return "Ordered."

@hookimpl
def agentkit_agents():
    return [Shop]
''')
    orders.touch()
    monkeypatch.syspath_prepend(site)
    return lambda: orders.read_text().splitlines()


@pytest.fixture
def bot(api, model, project, shop):
    """`with bot():` serves the shop agent, in a thread."""

    @contextmanager
    def running(**changes):
        given = {"users": (OWNER, FRIEND), "watch_seconds": 0.05, "pace_seconds": 0, **changes}
        options = Options(agent="shop", token=TOKEN, api_url=api.url, project=project, **given)
        loop = asyncio.new_event_loop()
        task = loop.create_task(serve(options))
        thread = threading.Thread(target=loop.run_until_complete, args=(asyncio.wait([task]),))
        with ExitStack() as stack:
            stack.callback(loop.close)
            stack.callback(thread.join)
            stack.callback(loop.call_soon_threadsafe, task.cancel)
            thread.start()
            yield
            wait_for(lambda: api.is_drained() or task.done())
        assert task.cancelled(), task.exception()

    return running


@pytest.fixture
def posted(project, until):
    """Waits until the bot has saved that a question's message arrived."""

    def saved(message):
        files = project.glob(".agentkit/telegram/4242-*.json")
        postings = (p for file in files for p in json.loads(file.read_text())["postings"])
        return any(message.id in posting["messages"] for posting in postings)

    return lambda message: until(lambda: saved(message)) and message
