"""A run of several turns, one of which meets a fault, and what must be true afterwards."""

import asyncio
import json
import re
import subprocess
import time
import uuid
from pathlib import Path

from agentkit import Answer, Session
from agentkit.runs import find_run, list_runs
from agentkit.testing import call, delegate, reply
from tests.support.command import COLD, Command, stored_text, wait_for
from tests.support.sessions import finish
from tests.support.shop import TOKEN, ledger

SECRET_START = TOKEN[:6]  # Which its escaped forms share.
MOST_EVENTS = 14


class Story:
    def __init__(self, chance, project, scratch, model):
        self.chance, self.project, self.scratch, self.model = chance, project, scratch, model
        self.finished, self.approved = [], set()
        self.delegates = chance.random() < 0.3
        self.kind = chance.choice(["first turn", "later turn", "answer", "answer", "waiting"])
        model.add(*[self._next_step] * 200)
        (project / "out").mkdir()
        (project / "out/app.ini").write_text(f"token={TOKEN}\nport=1\n")
        (project / "agentkit.toml").write_text('writable_dirs = ["out"]\n')

    def begin(self, **env):
        """Play up to the command that will meet the fault, and start it."""
        args = ["run", "shop", "turn-2"]
        if self.kind != "first turn":
            asyncio.run(self._lead_in())
            args = ["resume", "last", "turn-2"]
        if self.kind == "answer":
            self.approve(find_run("last", self.project).question.detail)
            args = ["answer", "last", "yes"]
        elif self.kind == "waiting":
            args += ["--on-ask", "wait"]
        self.events = []
        args += ["-o", "jsonl", "--timeout", 60]
        # Cold, since `processes_using` sees only the variables that a program began with.
        self.host = Command(self.project).start(*args, env=env | COLD)

    def park(self):
        """Play up to the question, and return the run."""
        self.kind = "answer"
        asyncio.run(self._lead_in())
        return find_run("last", self.project)

    def begin_race(self):
        """Park the run, and start two commands that answer it differently."""
        run = self.park()
        rivals = {}
        for word in self.chance.sample(["yes", "no"], 2):
            args = ("answer", run.id, word, "--question", run.question.id, "-o", "jsonl")
            rivals[word] = Command(self.project).start(*args)
            time.sleep(self.chance.uniform(0, 0.03))
        return run, rivals

    def await_a_moment(self):
        """Shortly after one of the events, so that few moments fall among the imports."""
        count = self.chance.randrange(6 if self.kind == "answer" else MOST_EVENTS)
        while len(self.events) < count and self._read_event():
            pass
        time.sleep(self.chance.uniform(0, 1 if count < 2 else 0.02))

    def end(self):
        """Wait for the command, and check that its exit code told the truth."""
        while self._read_event():
            pass
        said, code = self.host.stderr.read(), self.host.wait()
        assert "Traceback" not in said, said
        assert SECRET_START not in said + json.dumps(self.events)
        result = next((event for event in self.events if event["type"] == "result"), None)
        assert code < 0 or (code == 0) == (result["status"] == "done"), said
        assert code in (-9, 0, 5) or result["error"], said
        if result and result["status"] == "done":
            self.finished.append(("turn-2", result["text"][-10:]))
        return result

    def check_recovery(self):
        wait_for(lambda: not processes_using(self.scratch), 10)
        listed = list(list_runs(self.project))
        assert len(listed) == len(list(self.project.glob(".agentkit/runs/*/run.json"))) <= 1
        assert listed or (self.kind == "first turn" and not self.model.requests)
        if listed:
            assert listed[0].status != "running"
            ends = [entry["status"] for entry in listed[0].transcript() if entry["type"] == "end"]
            if ends.count("done") > len(self.finished):  # It ended, though nobody was told.
                self.finished.append(("turn-2", answer_to("turn-2")))
            asyncio.run(self._carry_on())
            heard = json.dumps(self.model.requests[-1]["messages"])
            assert [said for turn in self.finished for said in turn if said not in heard] == []
        orders = [line.split()[1] for line in ledger(self.project) if line.startswith("order")]
        assert len(orders) == len(set(orders)), "a call ran twice"
        assert set(orders) <= self.approved, "a call ran without a yes"
        assert SECRET_START not in self.model.sent
        assert SECRET_START not in stored_text(self.project / ".agentkit")
        assert SECRET_START not in stored_text(self.scratch)
        assert SECRET_START not in stored_text(Path.home())
        assert TOKEN in (self.project / "out/app.ini").read_text()
        assert not processes_using(self.scratch)

    async def _lead_in(self):
        async with Session.open("shop", project=self.project) as session:
            self.finished.append(("turn-1", (await finish(session.send("turn-1"))).text))
            if self.kind == "answer":
                assert (await finish(session.send("turn-2"))).status == "parked"

    async def _carry_on(self):
        """As a person would who cannot know what ran: yes to whatever is asked."""
        async with Session.resume("last", project=self.project) as session:
            while session.question:
                recorded = find_run("last", self.project).answer
                if recorded is None or recorded.text == "yes":
                    self.approve(session.question.detail)
                result = await finish(session.answer(recorded or Answer("yes")))
                assert result.status in ("done", "parked"), result
            result = await finish(session.send("turn-3"))
        assert (result.status, result.text) == ("done", answer_to("turn-3")), result

    def approve(self, detail):
        self.approved.update(re.findall("[0-9a-f]{32}", detail))

    def _read_event(self):
        line = self.host.stdout.readline()
        if not line.endswith("\n"):
            return False
        self.events.append(event := json.loads(line))
        if event["type"] == "question" and self.kind == "waiting":
            self.approve(event["detail"])
            answer = ["sh", "-c", 'printf "%s\\nyes\\n" "$0" > answer.txt', event["id"]]
            while subprocess.call(answer, cwd=find_run("last", self.project).folder):
                self.make_room()
        return True

    def make_room(self):
        (self.project / "ballast").unlink(missing_ok=True)
        (self.scratch / "ballast").unlink(missing_ok=True)

    def _next_step(self, request):
        """It goes by the conversation alone, so a request that is repeated does no harm."""
        said = [(m["role"], json.dumps(m.get("content"))) for m in request["messages"]]
        turns = [(i, t) for i, (_, text) in enumerate(said) for t in re.findall(r"turn-\d", text)]
        start, turn = turns[-1] if turns else (0, "")
        done = sum(role == "assistant" for role, _ in said[start:])
        order = call("order", item=uuid.uuid4().hex, takes=0.02)
        steps = [
            reply("Looking.", call("leak"), call("Read", file_path="out/app.ini")),
            call("Edit", file_path="out/app.ini", old_string="port=", new_string="port=1"),
            delegate("scout", uuid.uuid4().hex, [order, *["Reported."] * 5])
            if self.delegates
            else order,
        ]
        steps = {"turn-1": steps[:1], "turn-2": steps}.get(turn, [])
        return steps[done] if done < len(steps) else reply(answer_to(turn), chunk_size=8)


def answer_to(turn):
    return f"The whole answer, number {turn[-1:]}."


def processes_using(scratch):
    """The host, the engine and the watchdog each have the folder in their variables or words."""
    found = set()
    for path in (*Path("/proc").glob("[0-9]*/environ"), *Path("/proc").glob("[0-9]*/cmdline")):
        try:
            if bytes(scratch) in path.read_bytes():
                found.add(int(path.parent.name))
        except OSError:
            continue
    return found


def children_of(pid):
    """Each child's id, with the name of its program."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, rest = path.read_text().partition("(")[2].rsplit(")", 1)
        except (OSError, ValueError):
            continue
        if int(rest.split()[1]) == pid:
            found[int(path.parent.name)] = name
    return found
