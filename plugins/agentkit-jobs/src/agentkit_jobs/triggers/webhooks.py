"""Turning a signed webhook into a job, once however often it is delivered."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from agentkit import UsageError
from agentkit.extending import mask_secrets
from agentkit_jobs import tables
from agentkit_jobs.database import Database
from agentkit_jobs.location import without_password
from agentkit_jobs.task import agent_in
from agentkit_jobs.triggers import store
from agentkit_jobs.triggers.signatures import Delivery, verify

MIN_SECRET_LENGTH = 16

_TRACEPARENT = r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}"


class NoSuchWebhookError(Exception):
    """No trigger of that name takes webhooks."""


def receive(
    database: Database, project: Path, name: str, body: bytes, headers: Mapping[str, str]
) -> tuple[str | None, bool]:
    """Start a job for a delivery. Returns the job's id, and whether it is new.

    Raises `NoSuchWebhookError`, `BadSignatureError` or `TooManyJobsError`, and `UsageError` if
    this worker lacks the secret or cannot set the agent up.
    """
    with database.begin() as connection:
        trigger = _webhook(connection, name)
    secret = secret_of(trigger)
    delivery = verify(secret, body, headers)
    if delivery.event == "ping":  # GitHub's test of a new webhook.
        return None, False
    data = {"event": delivery.event, "body": _scrubbed(body, trigger, secret, project)}
    traceparent = re.fullmatch(_TRACEPARENT, headers.get("traceparent", ""))
    with database.begin() as connection:
        if _webhook(connection, name).secret != trigger.secret:  # It has just been replaced.
            raise NoSuchWebhookError
        if earlier := _job_of(connection, name, delivery):
            return earlier, False
        origin = {"traceparent": traceparent[0]} if traceparent else {}
        job = store.start_job(database, connection, trigger, data, **origin)
        row = {"trigger": name, "key": delivery.key, "job": job.id}
        connection.execute(tables.deliveries.insert().values(row))
    return job.id, True


def secret_of(trigger: store.Trigger) -> str:
    """The webhook's secret. Raises `UsageError` if its variable is unset here, or too short."""
    if trigger.secret:
        return trigger.secret
    secret = os.environ.get(trigger.secret_env or "", "").strip()
    if len(secret) < MIN_SECRET_LENGTH:
        raise UsageError(
            f"Set {trigger.secret_env} to the webhook's secret, "
            f"of {MIN_SECRET_LENGTH} characters or more."
        )
    return secret


def _webhook(connection: sa.Connection, name: str) -> store.Trigger:
    trigger = store.locked(connection, name) if name.isprintable() else None
    if trigger is None or trigger.watch:
        raise NoSuchWebhookError
    return trigger


def _job_of(connection: sa.Connection, name: str, delivery: Delivery) -> str | None:
    columns = tables.deliveries.c
    query = sa.select(columns.job).where(columns.trigger == name, columns.key == delivery.key)
    job: str | None = connection.scalar(query)
    return job


def _scrubbed(body: bytes, trigger: store.Trigger, secret: str, project: Path) -> Any:
    """The body with every secret masked, since it is to be stored: as JSON data, or else text."""
    text = body.decode("utf-8-sig", errors="replace")
    with suppress(ValueError, RecursionError):
        text = json.dumps(json.loads(text), ensure_ascii=False)  # Senders escape in many ways.
    text = without_password(text.replace(secret, "[secret:webhook]"))
    text = mask_secrets(text, agent_in(project, trigger.agent), project=project, **trigger.settings)
    try:
        data = json.loads(text)
        store.as_payload({"body": [data]})  # What can be read may still be too deep to write.
    except (ValueError, RecursionError):
        return text
    return data
