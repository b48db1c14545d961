"""What jobs have spent, on every machine. It outlasts them, so pruning frees no budget."""

from datetime import UTC, datetime

import sqlalchemy as sa

from agentkit.runs import Charge
from agentkit_jobs import tables

# Every time zone's midnight falls on a quarter hour. So a day is 96 totals for each agent,
# wherever the worker is, and however many jobs there were.
_QUARTER_HOUR = 900


def charge(connection: sa.Connection, time: float, run: str, agent: str, cost_usd: float) -> None:
    row = {"time": time, "run": run, "agent": agent, "cost_usd": cost_usd}
    connection.execute(tables.charges.insert().values(row))
    total = {"quarter_hour": int(time // _QUARTER_HOUR), "agent": agent, "cost_usd": cost_usd}
    tables.upsert(connection, tables.totals, total, cost_usd=tables.totals.c.cost_usd + cost_usd)


def charges(connection: sa.Connection, since: datetime) -> list[Charge]:
    query = tables.charges.select().where(tables.charges.c.time >= since.timestamp())
    found = []
    for row in connection.execute(query):
        found.append(
            Charge(datetime.fromtimestamp(row.time, UTC), row.run, row.agent, row.cost_usd)
        )
    return found


def by_agent(connection: sa.Connection, midnight: datetime) -> dict[str, float]:
    columns = tables.totals.c
    cost = sa.func.sum(columns.cost_usd).label("cost")
    query = sa.select(columns.agent, cost).group_by(columns.agent)
    query = query.where(columns.quarter_hour >= int(midnight.timestamp() // _QUARTER_HOUR))
    return {row.agent: row.cost for row in connection.execute(query)}


def of_run(connection: sa.Connection, run: str) -> float:
    query = sa.select(sa.func.sum(tables.charges.c.cost_usd)).where(tables.charges.c.run == run)
    return round(connection.scalar(query) or 0, 8)
