"""A project with one of everything that the web page draws, for its tests and its pictures."""

import struct
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from agentkit.project.files.workspace import Workspace
from agentkit.runs import Charge, find_run
from agentkit.runs.spending import SpendingLog
from agentkit.testing import call, delegate, failure, reply
from agentkit.testing.rehearsal import write_files

CONFIG = """
writable_dirs = ["."]
denied_paths = ["payroll/"]
daily_budget_usd = 4
ask_expires = "12h"
agent_files = ["planner.md"]
rules = { ask = ["Edit"], allow = ["note"] }
"""
PLANNER = "---\nname: planner\ndescription: Plans the week.\ntools: TodoWrite\n---\nPlan."
STOCK = "# Stock\n\nAssam: 14 tins\nGreen tea: 2 tins\nCoffee: 40 bags\nCocoa: 9 tins\n"
FINDINGS = """**Green tea** is low, and the rest will last the week.

| Item | In stock | Sold a week |
|---|--:|--:|
| Green tea | 2 | 11 |
| Assam | 14 | 6 |

To count again:

```sh
grep tins stock.md
```"""
SCHEMA = {"type": "object", "properties": {"verdict": {"type": "string"}, "risks": {}}}
RISKS = [{"item": "Green tea", "days_left": 1}, {"item": "Cocoa", "days_left": 9}]


@dataclass
class Scene:
    """The ids of its runs."""

    restock: str
    edit: str
    result: str


def plain_png(side=96):
    def chunk(kind, content):
        checksum = struct.pack(">I", zlib.crc32(kind + content))
        return struct.pack(">I", len(content)) + kind + content + checksum

    rows = b"".join(b"\0" + bytes([20, 100 + y, 120]) * side for y in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def write_project(project):
    write_files(project, {"agentkit.toml": CONFIG, "planner.md": PLANNER, "stock.md": STOCK})
    (project / "shelf.png").write_bytes(plain_png())


def play(project, client, model):
    """Make the runs, through a server that was started after `write_project`."""

    def run(prompt, *steps, agent="shop", **fields):
        model.add(*steps)
        *_, result = client.start(agent, prompt, **fields)
        client.request("POST", "runs", result.run, "release")
        return result

    edit = run(
        "Twelve tins of green tea have arrived.",
        call("Read", file_path="stock.md"),
        call("Read", file_path="shelf.png"),
        call("Write", file_path="deliveries.md", content="Green tea: 12 tins\n"),
        reply(
            "I will add them to the count.",
            call("Edit", file_path="stock.md", old_string="2 tins", new_string="14 tins"),
        ),
    )
    write_files(find_run(edit.run, project).folder, {"files/count.csv": "item,tins\ntea,14\n"})
    restock = run(
        "Restock whatever is low.",
        call("Read", file_path="payroll/wages.csv"),
        delegate("scout", "Compare.", [call("stock", item="green tea"), "The usual is cheapest."]),
        reply(FINDINGS, call("order", item="green tea")),
    )
    tasks = [
        {"content": "Count the stock", "status": "completed", "activeForm": "Counting"},
        {"content": "Name the risks", "status": "in_progress", "activeForm": "Naming"},
    ]
    result = run(
        "What will run out first?",
        call("TodoWrite", todos=tasks),
        call("StructuredOutput", verdict="Order green tea today.", risks=RISKS),
        agent="planner",
        result_schema=SCHEMA,
    )
    days = ["Monday", "Thursday"]
    run("Book deliveries.", call("ask_human", question="Which days?", options=days, multiple=True))
    plan = call("present_plan", plan="1. Count **every** shelf.\n2. Order what is low.")
    run("Plan the stocktake.", plan, settings={"mode": "plan"})
    run("Write to the supplier.", failure(400, "The prompt was refused."))
    _charge_earlier_days(project)
    return Scene(restock.run, edit.run, result.run)


def _charge_earlier_days(project):
    log = SpendingLog(Workspace.find(project))
    for days_ago, cost in enumerate([0.9, 1.6, 2.2, 3.1, 1.2, 0.4, 1.9]):
        moment = datetime.now(UTC) - timedelta(days=days_ago)
        log.add(Charge(moment, "earlier", "shop", cost))
        log.add(Charge(moment, "earlier", "planner", cost / 3))
