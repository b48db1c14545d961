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
from agentkit.onboarding.lists import comma_separated
from agentkit.project.config.assignments import parse_assignments
from agentkit.project.config.fields import is_secret
from agentkit.spec.agent import AgentSpec, config_type
from agentkit.terminal.prompts import Prompts

_LIST_TYPES = (list, tuple, set, frozenset, Sequence)


def ask_fields(spec: type[AgentSpec[Any]], draft: Draft, prompts: Prompts) -> None:
    """Ask an agent's wizard steps, except those that a flag has answered, and fill in the draft."""
    fields = config_type(spec).model_fields
    answers: dict[str, Any] = {}
    with blaming(f"The wizard steps of '{spec.name}'"):
        for step in _steps(spec):
            key = draft.config_key(step.key)
            if key in draft.changes:
                answers[step.key] = draft.changes[key]
                continue
            if not _resolve(step.when, answers):
                continue
            field = fields.get(step.key)
            answer = _ask(step, field, answers, draft, prompts)
            answers[step.key] = answer
            if field is None:  # The answer only steers later steps.
                continue
            keeps_default = draft.file.get(key) is None and answer == _default(field)
            if not keeps_default and not _is_password(step, field):
                draft.changes[key] = answer


def checked(spec: type[AgentSpec[Any]], name: str, value: Any) -> Any:
    """Validate a value for a config field, and return it as it is written in TOML."""
    fields = config_type(spec).model_fields
    if name not in fields:
        raise UsageError(f"config.{name}: unknown key. {nearest(name, fields)}")
    try:
        return _parsed(fields[name], value)
    except ValueError as error:
        raise UsageError(f"config.{name}: {error}.") from None


def _steps(spec: type[AgentSpec[Any]]) -> Iterator[wizard.Step]:
    """The agent's own steps, then one for each config field that they do not cover."""
    declared = list(spec().wizard_steps())
    yield from declared
    covered = {step.key for step in declared}
    for name, field in config_type(spec).model_fields.items():
        if name not in covered:
            yield _step_for_field(name, field)


def _step_for_field(name: str, field: FieldInfo) -> wizard.Step:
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
    """Ask one step, and return the answer. A secret field's goes straight into the draft."""
    key = draft.config_key(step.key)
    question = _resolve(step.question, answers)
    default = draft.file.get(key)
    if default is None:
        default = _resolve(step.default, answers)
    if field and _is_password(step, field):
        variable = f"{draft.agent}_{step.key}".upper().replace("-", "_")
        draft.ask_secret(key, question, variable, prompts, is_optional=not field.is_required())
        return draft.changes.get(key)
    if step.kind == "password":
        return prompts.password(question, lambda text: None)
    if step.kind == "confirm":
        return prompts.confirm(question, default=bool(default))
    if step.kind == "select":
        choices = _resolve(step.choices, answers)
        return prompts.select(question, {choice: choice for choice in choices}, default)
    if field is None:
        return prompts.text(question, default)
    text = prompts.text(question, _as_text(default), lambda text: _problem(field, text))
    if not text:
        return None
    return _parsed(field, text)


def _is_password(step: wizard.Step, field: FieldInfo) -> bool:
    """Whether a field is a secret. Raises `TypeError` for a password step on any other field."""
    if step.kind == "password" and not is_secret(field.annotation):
        raise TypeError(f"a password step needs '{step.key}' to be a Secret field")
    return is_secret(field.annotation)


def _problem(field: FieldInfo, text: str) -> str | None:
    """What is wrong with a typed value for a field, if anything."""
    if not text:
        return _("A value is needed.") if field.is_required() else None
    try:
        _parsed(field, text)
    except (ValueError, UsageError) as error:
        return str(error)
    return None


def _parsed(field: FieldInfo, value: Any) -> Any:
    """Validate a value, and return it as JSON data. Text is read as `--set` would read it."""
    if isinstance(value, str) and field.annotation is not str:
        value = parse_assignments([f"value={value}"])["value"]
    if isinstance(value, str) and _takes_list(field):
        value = comma_separated(value)
    adapter = _adapter(field)
    try:
        return adapter.dump_python(adapter.validate_python(value), mode="json", exclude_none=True)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"]) from None


def _takes_list(field: FieldInfo) -> bool:
    """Whether a field's type is list-like, or is a union with such a type."""
    annotations = (field.annotation, *get_args(field.annotation))
    return any(get_origin(annotation) in _LIST_TYPES for annotation in annotations)


def _adapter(field: FieldInfo) -> TypeAdapter[Any]:
    return TypeAdapter(field.rebuild_annotation())


def _default(field: FieldInfo) -> Any:
    """A field's default as JSON data, or None if it has none."""
    if field.is_required():
        return None
    default = field.get_default(call_default_factory=True, validated_data={})
    return to_jsonable_python(default)


def _as_text(value: Any) -> str:
    """A value as the person would type it."""
    if value is None:
        return ""
    if isinstance(value, list) and all(map(_is_comma_free_text, value)):
        return ", ".join(value)
    if isinstance(value, list | dict):
        return _inline_toml(value)
    return str(value)


def _is_comma_free_text(item: object) -> bool:
    return isinstance(item, str) and "," not in item


def _inline_toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = []
        for key, item in value.items():
            if item is not None:  # TOML has no null.
                pairs.append(f"{json.dumps(key)} = {_inline_toml(item)}")
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline_toml, value)) + "]"
    return json.dumps(value)


def _resolve(value: Any, answers: Mapping[str, Any]) -> Any:
    """The value of a part of a step, which may be a function of the answers so far."""
    if callable(value):
        return value(answers)
    return value
