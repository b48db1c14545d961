"""The plugin's own tables, beside those of DBOS. Times are seconds since the epoch."""

import sqlalchemy as sa

FORMAT = 2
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
)
