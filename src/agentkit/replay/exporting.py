"""A run, written out as a pytest file."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agentkit.errors import UsageError
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.replay.anonymising import Anonymiser
from agentkit.replay.loading import load_recording
from agentkit.replay.recording import Recording
from agentkit.replay.replies import project_folders
from agentkit.replay.scripting import Script, ScriptedTurn
from agentkit.replay.source import Code, Invocation, render
from agentkit.replay.stage import set_up_today

# The script stands in for the model, and each turn has its own mode and answers.
_OPTIONS_LEFT_OUT = (
    *("model", "effort", "thinking_tokens", "provider", "mode", "on_ask", "ask_expires"),
    *("max_budget_usd", "daily_budget_usd", "max_turns", "timeout"),
    *("notify", "tokens", "theme", "language"),
)
_FROM_TESTING = ("Turn", "call", "delegate", "in_order", "rehearse_turns", "reply")
_WORDS_IN_A_NAME = 6


@dataclass(frozen=True)
class Export:
    """A test's source, and a sentence on each thing that its reader should know."""

    source: str
    remarks: list[str]


def export(folder: Path, workspace: Workspace, file: Path, agent: AgentRef | None = None) -> Export:
    """The run in `folder` as a test that is to be saved as `file`."""
    recording = load_recording(folder, workspace.root)
    setup = set_up_today(recording, workspace, agent, {})
    anonymise = Anonymiser(setup, project_folders(recording))
    script = Script(recording, workspace.root, anonymise)
    if not script.turns:
        raise UsageError(f"The model said nothing in the run {folder.name}, so it makes no test.")
    remarks = [f"Left out of the test. {sentence}" for sentence in script.left_out]
    project = _lines_that_find(workspace.root, file.resolve().parent)
    if project is None:
        remarks.append("The test is outside the project, so run pytest in the project's folder.")

    keywords: dict[str, object] = {"config_from": Code("PROJECT")}
    if script.results:
        keywords["tools"] = {name: _stand_in(results) for name, results in script.results.items()}
    options = anonymise(_options(recording))
    keywords |= options
    if local := [key for key, value in options.items() if key != "schema" and _has_path(value)]:
        remarks.append(f"Check the paths that the run was given in: {', '.join(local)}.")
    arguments = [_agent(recording, anonymise), *map(_turn, script.turns)]
    rehearsal = Invocation("rehearse_turns", arguments, keywords)
    lines = [
        '"""A past run, whose calls must still be settled as they were."""',
        "",
        "from pathlib import Path",
        "",
        f"from agentkit.testing import {', '.join(_imported(rehearsal))}",
        "",
        *(project or ["PROJECT = Path.cwd()"]),
        "",
        "",
        f"def {_test_name(script.turns[0].prompt)}():",
        *render(rehearsal, 1, "run = "),
        "",
        *render(script.verdicts, 1, "assert run.verdicts == "),
    ]
    if recording.turns[-1].status == "done" and recording.turns[-1].has_spoken:
        lines.append('    assert run.result.status == "done"')
    return Export("\n".join(lines) + "\n", remarks)


def _lines_that_find(project: Path, folder: Path) -> list[str] | None:
    """The lines that find the project from a test in `folder`, if either holds the other."""
    here = "Path(__file__).resolve()"
    if folder == project:
        return [f"PROJECT = {here}.parent"]
    if folder.is_relative_to(project):
        return [f"PROJECT = {here}.parents[{len(folder.relative_to(project).parts)}]"]
    if folder == project.parent:
        return render(project.name, 0, f"PROJECT = {here}.parent / ")
    return None


def _agent(recording: Recording, anonymise: Anonymiser) -> object:
    record = recording.record
    if record.agent_file is None:
        return record.agent
    return Invocation("PROJECT.joinpath", [anonymise(record.agent_file)])


def _options(recording: Recording) -> dict[str, object]:
    record = recording.record
    options = {}
    for key, value in record.options.items():
        if key not in _OPTIONS_LEFT_OUT and value != {}:
            options[key] = value
    if record.schema:
        options["schema"] = record.schema
    return options


def _has_path(value: object) -> bool:
    """Whether an option names a place outside the project, which another machine may lack."""
    return bool(re.search(r'"[/~]', json.dumps(value)))


def _turn(turn: ScriptedTurn) -> Invocation:
    keywords = {**turn.settings, "script": turn.script}
    if turn.answers:
        keywords["answers"] = turn.answers
    return Invocation("Turn", [turn.prompt], keywords)


def _stand_in(results: list[object]) -> object:
    """A tool that never ran gets one too, since a changed rule could let its call through."""
    if not results:
        return "Done."
    first = results[0]
    if isinstance(first, str) and all(result == first for result in results):
        return first
    return Invocation("in_order", results)


def _imported(rehearsal: Invocation) -> list[str]:
    used = set(_functions_in(rehearsal))
    return [name for name in _FROM_TESTING if name in used]


def _functions_in(value: object) -> Iterator[str]:
    members: list[object] = []
    if isinstance(value, Invocation):
        yield value.function
        members = [*value.positional, *value.keywords.values()]
    elif isinstance(value, dict):
        members = list(value.values())
    elif isinstance(value, list):
        members = value
    for member in members:
        yield from _functions_in(member)


def _test_name(prompt: str) -> str:
    """From the first words of the prompt, without their accents."""
    plain = unicodedata.normalize("NFKD", prompt).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z0-9]{1,12}", plain.lower().replace("'", ""))
    return "_".join(["test", *(words[:_WORDS_IN_A_NAME] or ["recorded_run"])])
