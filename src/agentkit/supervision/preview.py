"""What a person is shown of a call, and whether the call is still what they were shown."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from textwrap import indent
from typing import Any

from agentkit.arguments import as_json, schema_like, with_defaults
from agentkit.asking import LIKE_THIS, Question
from agentkit.engine.conversation import rebased
from agentkit.gates.paths import written_path
from agentkit.gates.policy import Call, Verdict, short_name
from agentkit.gates.similar import describe_rule, rule_like
from agentkit.i18n import _, translate
from agentkit.inert import spelt_out
from agentkit.runs.mailbox import PostedQuestion
from agentkit.runs.undo.versions import fingerprint
from agentkit.spec.rules import Rule
from agentkit.supervision.diffs import diff, diff_of_edit, diff_of_lines, lines_of, text_of
from agentkit.supervision.launch import SCHEMA_KEYS
from agentkit.supervision.state import RunState
from agentkit.toolbox.received import as_received
from agentkit.toolbox.tool import Arguments, Tool

# The tools whose change is shown as a diff, with the arguments that it replaces.
_SHOWN_AS_DIFF = {"Edit": ("old_string", "new_string"), "Write": ("content",)}


def question_about(
    original: Call, changes: Arguments, tool: Tool, state: RunState, verdict: Verdict
) -> PostedQuestion:
    """The tool's own question, or else one that asks for the call and shows exactly what would run.

    `changes` are those that came with an earlier yes. The `verdict` says what is on offer.
    """
    call = with_changes(original, changes)
    file = _file_fingerprint(call, state)  # First, so that a change during the preview counts.
    arguments = _shown_arguments(call, tool, state)
    if tool.question:
        question = replace(tool.question(call.arguments), schema=None)
    else:
        question = _approval_question(call, tool, arguments, state, verdict)
    question = replace(
        question, subagent=call.subagent, tool=short_name(call.tool), arguments=arguments
    )
    stored = asdict(original)
    stored["arguments"] = state.scrub.data(original.arguments)
    if stored["arguments"] != original.arguments:  # The model wrote a word that is also a secret.
        stored["digest"] = _digest(original.id, original.arguments)
    stored["project"] = str(state.setup.settings.project)
    return PostedQuestion(question, stored, file, changes=dict(changes))


def with_changes(call: Call, changes: Arguments) -> Call:
    return replace(call, arguments={**call.arguments, **changes})


def waiting_call(posted: PostedQuestion, state: RunState) -> Call:
    """The call that waits on a question, with its paths following a project that has moved."""
    assert posted.call
    stored = posted.call
    arguments = original_arguments(posted, state) or stored["arguments"]
    arguments = rebased(arguments, stored["project"], state.setup.settings.project)
    return Call(stored["id"], stored["tool"], arguments, stored["subagent"])


def original_arguments(posted: PostedQuestion, state: RunState) -> Arguments | None:
    """The waiting call's arguments as the model gave them. None if masking has lost them."""
    assert posted.call
    arguments: Arguments = posted.call["arguments"]
    if "digest" not in posted.call:
        return arguments
    arguments = state.scrub.unmasked(arguments)
    return arguments if _digest(posted.call["id"], arguments) == posted.call["digest"] else None


def what_has_changed(
    posted: PostedQuestion, call: Call, changes: Arguments, tool: Tool, state: RunState
) -> list[str]:
    """The names of the arguments, and of the file, that are not as they were in the question.

    An argument that the person has changed is theirs, whatever its default is now.
    """
    assert posted.call
    arguments = _shown_arguments(call, tool, state)
    names = []
    if posted.is_format_1:  # It kept only the text, which had a Write's diff but no defaults.
        is_file_as_shown = posted.question.detail.endswith(_format_1_diff(call, arguments, state))
    else:
        is_file_as_shown = posted.file_fingerprint == _file_fingerprint(call, state)
        project = state.setup.settings.project
        shown = rebased(posted.question.arguments, posted.call["project"], project)
        for name in {**shown, **arguments}:
            if name not in changes and shown.get(name, ...) != arguments.get(name, ...):
                names.append(name)
    if not is_file_as_shown:
        names.append(state.setup.files.shown(written_path(call, state.setup.files) or ""))
    return names


def rule_shown_in(question: Question, call: Call, tool: Tool, state: RunState) -> Rule | None:
    """The rule that a question offered, worked out anew, since its file may be a stranger's."""
    rule = _rule_on_offer(call, tool, state)
    if rule and question.options[LIKE_THIS].endswith(f" {_as_shown(rule)}"):
        return rule
    return None


def _approval_question(
    call: Call, tool: Tool, arguments: dict[str, Any], state: RunState, verdict: Verdict
) -> Question:
    options = [_("Yes"), _("No")]
    if verdict.repeatable:
        options.append(_("Yes for this run"))
        if rule := _rule_on_offer(call, tool, state):
            options.append(_("Yes to calls like this: {rule}", rule=_as_shown(rule)))
    why = translate(verdict.reason, state.setup.settings.language)
    detail = "\n\n".join(filter(None, [why, _detail(call, tool, arguments, state)]))
    own_schema = as_json(state.scrub.data(dict(tool.schema), SCHEMA_KEYS))
    title = _("Allow {tool}?", tool=short_name(call.tool))
    schema = own_schema or schema_like(arguments)
    return Question(title, detail, tuple(options), "approval", schema=schema)


def _as_shown(rule: Rule) -> str:
    return spelt_out(describe_rule(rule))


def _rule_on_offer(call: Call, tool: Tool, state: RunState) -> Rule | None:
    """The rule for calls like this one, unless it would have to hold a secret."""
    received = as_received(call, tool, state.setup.files)
    rule = rule_like(call, received, list(tool.schema.get("properties") or ()))
    if rule and not state.scrub.finds_secret_in(rule.model_dump()):
        return rule
    return None


def _digest(call_id: str, arguments: Arguments) -> str:
    return hashlib.sha256(json.dumps([call_id, arguments], sort_keys=True).encode()).hexdigest()


def _shown_arguments(call: Call, tool: Tool, state: RunState) -> dict[str, Any]:
    arguments: dict[str, Any] = state.scrub.data(with_defaults(call.arguments, tool.schema))
    return arguments


def _file_fingerprint(call: Call, state: RunState) -> str:
    """Empty if the call changes no file, or makes a new one."""
    path = written_path(call, state.setup.files)
    if path is None:
        return ""
    return fingerprint(path) or ""


def _detail(call: Call, tool: Tool, arguments: Arguments, state: RunState) -> str:
    in_the_diff = _SHOWN_AS_DIFF.get(call.tool, ())
    listed = {key: value for key, value in arguments.items() if key not in in_the_diff}
    parts = [
        tool.preview_for(listed),
        "\n".join(_argument_lines(listed)),
        _diff_of(call, arguments, state),
    ]
    return "\n\n".join(filter(None, parts))


def _argument_lines(arguments: Arguments) -> Iterator[str]:
    for key, value in arguments.items():
        name = key if key.isidentifier() else json.dumps(key)
        if not isinstance(value, str):
            value = json.dumps(value, indent=2, ensure_ascii=False)
        if "\n" in value:
            # Indented, so that no line of a value can pass for another argument.
            yield f"{name}:\n{indent(value, '    ', lambda line: True)}"
        else:
            yield f"{name}: {value}"


def _diff_of(call: Call, arguments: Arguments, state: RunState) -> str:
    if call.tool not in _SHOWN_AS_DIFF:
        return ""
    text = text_of(written_path(call, state.setup.files), state.scrub)
    if call.tool == "Edit":
        return diff_of_edit(text, arguments)
    if text is None:
        return f"(This replaces a file too large to compare.)\n{diff('', arguments['content'])}"
    return diff(text, arguments["content"])


def _format_1_diff(call: Call, arguments: Arguments, state: RunState) -> str:
    """A Write's diff as a question of that format had it. An Edit's told nothing of the file."""
    if call.tool != "Write":
        return ""
    text = text_of(written_path(call, state.setup.files), state.scrub) or ""
    return diff_of_lines(lines_of(text), lines_of(arguments["content"]))
