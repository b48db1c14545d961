"""The questions that an agent's config model implies, and those that its author added."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args, get_origin

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from agentkit import wizard
from agentkit.errors import UsageError, blaming, nearest
from agentkit.i18n import _
from agentkit.onboarding.draft import Draft
from agentkit.project.config.assignments import parse_assignments
from agentkit.project.config.fields import is_secret
from agentkit.spec.agent import AgentSpec, config_type
from agentkit.terminal.prompts import Prompts

_LISTS = (list, tuple, set, frozenset, Sequence)


def ask_fields(spec: type[AgentSpec[Any]], draft: Draft, prompts: Prompts) -> None:
    fields = config_type(spec).model_fields
    answers: dict[str, Any] = {}
    with blaming(f"The wizard steps of '{spec.name}'"):
        for step in _steps(spec):
            key, field = draft.config_key(step.key), fields.get(step.key)
            if key in draft.changes:
                answers[step.key] = draft.changes[key]
            elif _now(step.when, answers):
                answers[step.key] = _ask(step, field, answers, draft, prompts)
                is_default = (
                    field and draft.file.get(key) is None and answers[step.key] == _default(field)
                )
                if field and not is_default and not _is_password(step, field):
                    draft.changes[key] = answers[step.key]


def checked(spec: type[AgentSpec[Any]], name: str, value: Any) -> Any:
    """A value for a field, as it is written in TOML."""
    fields = config_type(spec).model_fields
    if name not in fields:
        raise UsageError(f"config.{name}: unknown key. {nearest(name, fields)}")
    try:
        return _parsed(fields[name], value)
    except ValueError as error:
        raise UsageError(f"config.{name}: {error}.") from None


def _steps(spec: type[AgentSpec[Any]]) -> Iterator[wizard.Step]:
    own = list(spec().wizard_steps())
    yield from own
    for name, field in config_type(spec).model_fields.items():
        if all(step.key != name for step in own):
            yield _implied(name, field)


def _implied(name: str, field: FieldInfo) -> wizard.Step:
    question = " ".join((field.description or name).split())
    schema = {} if is_secret(field.annotation) else _adapter(field).json_schema()
    if schema.get("type") == "boolean":
        return wizard.confirm(name, question, default=bool(_default(field)))
    if "enum" in schema and schema.get("type") == "string":
        return wizard.select(name, question, schema["enum"], default=_default(field))
    return wizard.text(name, question, default=_as_text(_default(field)))


def _ask(
    step: wizard.Step,
    field: FieldInfo | None,
    answers: Mapping[str, Any],
    draft: Draft,
    prompts: Prompts,
) -> Any:
    key, question = draft.config_key(step.key), _now(step.question, answers)
    default = _now(step.default, answers) if draft.file.get(key) is None else draft.file.get(key)
    if field and _is_password(step, field):
        variable = f"{draft.agent}_{step.key}".upper().replace("-", "_")
        draft.ask_secret(key, question, variable, prompts, is_optional=not field.is_required())
        return draft.changes.get(key)
    if step.kind == "password":
        return prompts.password(question, lambda text: None)
    if step.kind == "confirm":
        return prompts.confirm(question, default=bool(default))
    if step.kind == "select":
        return prompts.select(question, {c: c for c in _now(step.choices, answers)}, default)
    if field is None:
        return prompts.text(question, default)
    text = prompts.text(question, _as_text(default), lambda text: _problem(field, text))
    return _parsed(field, text) if text else None


def _is_password(step: wizard.Step, field: FieldInfo) -> bool:
    if step.kind == "password" and not is_secret(field.annotation):
        raise TypeError(f"a password step needs '{step.key}' to be a Secret field")
    return is_secret(field.annotation)


def _problem(field: FieldInfo, text: str) -> str | None:
    if not text:
        return _("A value is needed.") if field.is_required() else None
    try:
        _parsed(field, text)
    except (ValueError, UsageError) as error:
        return str(error)
    return None


def _parsed(field: FieldInfo, value: Any) -> Any:
    is_list = any(
        get_origin(kind) in _LISTS for kind in (field.annotation, *get_args(field.annotation))
    )
    if isinstance(value, str) and field.annotation is not str:
        value = parse_assignments([f"value={value}"])["value"]
    if isinstance(value, str) and is_list:
        value = [item.strip() for item in value.split(",") if item.strip()]
    adapter = _adapter(field)
    try:
        return adapter.dump_python(adapter.validate_python(value), mode="json", exclude_none=True)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"]) from None


def _adapter(field: FieldInfo) -> TypeAdapter[Any]:
    return TypeAdapter(field.rebuild_annotation())


def _default(field: FieldInfo) -> Any:
    return (
        None
        if field.is_required()
        else to_jsonable_python(field.get_default(call_default_factory=True, validated_data={}))
    )


def _as_text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(x, str) and "," not in x for x in value):
        return ", ".join(value)
    if isinstance(value, list | dict):
        return _inline(value)
    return "" if value is None else str(value)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(
                f"{json.dumps(k)} = {_inline(v)}" for k, v in value.items() if v is not None
            )
            + "}"
        )
    return f"[{', '.join(map(_inline, value))}]" if isinstance(value, list) else json.dumps(value)


def _now(value: Any, answers: Mapping[str, Any]) -> Any:
    return value(answers) if callable(value) else value
