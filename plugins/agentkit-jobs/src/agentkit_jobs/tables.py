"""The plugin's own tables, beside those of DBOS. Times are seconds since the epoch."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

FORMAT = 3
"""The version of these tables as a whole."""

metadata = sa.MetaData()

formats = sa.Table("agentkit_format", metadata, sa.Column("format", sa.Integer, primary_key=True))

jobs = sa.Table(
    "agentkit_jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("prompt", sa.Text, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("schedule", sa.Text, index=True),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("not_before", sa.Double),
    sa.Column("run", sa.Text),
    sa.Column("leg", sa.Integer, nullable=False),  # The number of the current attempt.
    sa.Column("claim", sa.Text),
    sa.Column("worker", sa.Text),
    sa.Column("has_begun", sa.Boolean, nullable=False),
    sa.Column("is_cancelled", sa.Boolean, nullable=False),
    sa.Column("retries", sa.Integer, nullable=False),
    sa.Column("takeovers", sa.Integer, nullable=False),
    sa.Column("question", sa.JSON),
    sa.Column("answer", sa.Text),  # An `Answer`, as JSON.
    sa.Column("is_answer_used", sa.Boolean, nullable=False),
    sa.Column("text", sa.JSON),  # Postgres takes no NUL in text, and a model may say one.
    sa.Column("data", sa.JSON),
    sa.Column("error", sa.JSON),
    sa.Column("cost_usd", sa.Double, nullable=False),
    sa.Column("agent_name", sa.Text),
    sa.Column("updated", sa.Double, index=True),
    sa.Column("trigger", sa.Text),
    sa.Column("file", sa.JSON),
    sa.Column("traceparent", sa.Text),
    sa.Column("waits_for_budget", sa.Boolean),
    sa.Index("ix_agentkit_jobs_trigger", "trigger", "created"),
    sa.Index("ix_agentkit_jobs_run", "run"),
)

payloads = sa.Table(
    "agentkit_payloads",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("text", sa.Text, nullable=False),
)

files = sa.Table(
    "agentkit_files",
    metadata,
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("path", sa.LargeBinary, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

schedules = sa.Table(
    "agentkit_schedules",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("prompt", sa.Text, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("cron", sa.Text, nullable=False),
    sa.Column("timezone", sa.Text, nullable=False),
    sa.Column("continues", sa.Boolean, nullable=False),
    sa.Column("daily_budget_usd", sa.Double),
    sa.Column("owner", sa.Text),
    sa.Column("is_paused", sa.Boolean, nullable=False),
    sa.Column("due", sa.Double, nullable=False, index=True),
    sa.Column("last_job", sa.Text),
    sa.Column("skipped", sa.Text),
)

spending = sa.Table(
    "agentkit_spending",
    metadata,
    sa.Column("schedule", sa.Text, primary_key=True),
    sa.Column("day", sa.Text, primary_key=True),
    sa.Column("cost_usd", sa.Double, nullable=False),
)

workers = sa.Table(
    "agentkit_workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("expires", sa.Double, nullable=False),
    sa.Column("checkout", sa.Text),
)

charges = sa.Table(
    "agentkit_charges",
    metadata,
    sa.Column("time", sa.Double, nullable=False, index=True),
    sa.Column("run", sa.Text, nullable=False, index=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("cost_usd", sa.Double, nullable=False),
)

totals = sa.Table(
    "agentkit_totals",
    metadata,
    sa.Column("quarter_hour", sa.BigInteger, primary_key=True),
    sa.Column("agent", sa.Text, primary_key=True),
    sa.Column("cost_usd", sa.Double, nullable=False),
)

triggers = sa.Table(
    "agentkit_triggers",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("prompt", sa.Text, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("watch", sa.Text),
    sa.Column("settle", sa.Double, nullable=False),
    sa.Column("secret", sa.Text),
    sa.Column("secret_env", sa.Text),
    sa.Column("last_job", sa.Text),
    sa.Column("problem", sa.Text),
)

seen_files = sa.Table(
    "agentkit_seen_files",
    metadata,
    sa.Column("trigger", sa.Text, primary_key=True),
    sa.Column("path", sa.LargeBinary, primary_key=True),
    sa.Column("checkout", sa.Text, primary_key=True),
    sa.Column("stamp", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("seen", sa.Double, nullable=False),
)

deliveries = sa.Table(
    "agentkit_deliveries",
    metadata,
    sa.Column("trigger", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("job", sa.Text, nullable=False),
)


def upsert(connection: sa.Connection, table: sa.Table, row: dict[str, Any], **changes: Any) -> None:
    """Insert the row, or apply the changes if its primary key exists."""
    is_sqlite = connection.dialect.name == "sqlite"
    insert = sqlite.insert(table) if is_sqlite else postgresql.insert(table)
    key = list(table.primary_key)
    connection.execute(insert.values(row).on_conflict_do_update(index_elements=key, set_=changes))
