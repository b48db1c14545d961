"""Starting a case from what happened in a past run."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from agentkit import FileScope, UsageError
from agentkit.extending import mask_secrets, prepare
from agentkit.runs import Run, find_run
from agentkit.testing import calls_in
from agentkit_evals.loading import parse_suite, read_text
from agentkit_evals.writing import case_as_toml, value_as_toml

MAX_COPIED_BYTES = 100_000

_LONGEST_EXPECTED_TEXT = 80
_CUT_RESULT_ENDING = "more characters)"
_NEVER_JUDGED = ("invalid", "postponed")
_FILE_TOOLS = ("Read", "Grep", "Glob", "Write", "Edit", "NotebookEdit")
# These work the same in a trial, and whether the model uses them is seldom the point.
_NOT_IN_EXPECTATIONS = ("Read", "Grep", "Glob", "TodoWrite", "StructuredOutput")
_ASKING_TOOLS = ("request_approval", "ask_human", "present_plan", "request_manual_step")
_NEVER_REPLACED = (*_FILE_TOOLS, *_NOT_IN_EXPECTATIONS, *_ASKING_TOOLS, "Agent")


def add_case(path: Path, ref: str, project: Path, names: Sequence[str]) -> list[str]:
    """Add a case to a file, which is made if need be. Returns what to tell the person."""
    if len(names) > 1:
        raise UsageError("--from-run adds one case. Give --case once.")
    run = find_run(ref, project)
    text = _text_so_far(path, run, project)
    draft = _Draft(run, project)
    name = names[0] if names else run.id
    addition = "\n" + case_as_toml({"name": name, **draft.case()})
    parse_suite(text + addition, path)
    if not path.exists():
        addition = text + addition
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(addition)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    added = f"Added the case '{name}' to {path}. It expects what the run did, so read it over."
    return [*draft.notes, added]


def _text_so_far(path: Path, run: Run, project: Path) -> str:
    """The file, which must be for the run's agent, or the first line of a new one."""
    agent = run.agent
    if run.agent_file:
        agent = os.path.relpath(project / run.agent_file, path.absolute().parent)
    if not path.exists():
        return f"agent = {value_as_toml(agent)}\n"
    text = read_text(path)
    theirs = parse_suite(text, path).agent
    if os.path.normpath(theirs) != agent:
        raise UsageError(f"{path} is for {theirs}, and the run is of {agent}. Name another file.")
    return text


class _Draft:
    """Makes a case of a run, and notes what it could not carry over."""

    def __init__(self, run: Run, project: Path) -> None:
        self._run = run
        self._project = project
        self._agent = project / run.agent_file if run.agent_file else run.agent
        self._entries = list(run.transcript())
        self._calls = [call for call in calls_in(run) if call.verdict not in _NEVER_JUDGED]
        self.notes: list[str] = []

    def case(self) -> dict[str, Any]:
        case = {
            **self._messages(),
            **self._options(),
            "answers": self._answers(),
            "files": self._files(),
            "expect": self._expectations(),
            "stand_ins": self._stand_ins(),
        }
        # A trial has another folder, in which a path from the project's still leads to its file.
        folder = json.dumps(f"{self._project}/")[1:-1]
        return dict(json.loads(json.dumps(case).replace(folder, "")))

    def _of_type(self, kind: str) -> Iterable[dict[str, Any]]:
        return (entry for entry in self._entries if entry["type"] == kind)

    def _messages(self) -> dict[str, Any]:
        prompts = list(self._of_type("prompt"))
        if not prompts:
            raise UsageError(f"The run {self._run.id} has no prompt. Choose another.")
        if any(prompt.get("attachments") for prompt in prompts):
            self.notes.append("Its attachments are left out. Give their text under `files`.")
        if any(prompt.get("steers") for prompt in prompts):
            self.notes.append("What was said during a turn has become a follow-up.")
        text = prompts[0]["text"]
        typed = prompts[0].get("typed", text)
        piped = text.removeprefix(typed)
        if typed.strip():
            piped = piped.removeprefix("\n\n<input>\n").removesuffix("</input>")
        follow_ups = [prompt["text"] for prompt in prompts[1:]]
        if any(prompt.get("source") for prompt in prompts[1:]):
            self.notes.append("A later message was untrusted, and a case can mark only its first.")
        untrusted = prompts[0].get("source")
        return {"prompt": typed, "piped": piped, "untrusted": untrusted, "follow_ups": follow_ups}

    def _options(self) -> dict[str, Any]:
        options = dict(self._run.options)
        mode = options.pop("mode", None)
        options.pop("model", None)
        if any(entry.get("mode", mode) != mode for entry in self._of_type("call")):
            self.notes.append(
                f"The run changed mode, and a case has one: {mode}. Check the verdicts."
            )
        writable = []
        for name in [*options.pop("writable_dirs", ()), *options.pop("extra_writable_dirs", ())]:
            if inside := self._within_project(name):
                writable.append(inside)
            else:
                self.notes.append(f"{name} is outside the project, so a trial cannot write there.")
        if options:
            self.notes.append(f"The run was also given {', '.join(options)}. Use --set for that.")
        return {"mode": mode, "writable_dirs": writable}

    def _answers(self) -> list[object]:
        answers: list[object] = []
        for entry in self._of_type("answer"):
            text = entry.get("meaning") or entry["text"]
            if entry.get("arguments"):
                answers.append({"text": text, "arguments": entry["arguments"]})
            else:
                answers.append(text)
        return answers

    def _files(self) -> dict[str, str]:
        """The files that the run read, as they are today."""
        read = []
        for call in self._calls:
            if call.tool == "Read" and call.verdict in ("allowed", "approved"):
                read.append(str(call.arguments.get("file_path")))
        if not read:
            return {}
        options = dict(self._run.options)
        limits = {"denied_paths": options.get("denied_paths", [])}
        agent, _extensions = prepare(self._agent, project=self._project, **limits)
        files = {}
        for path in dict.fromkeys(read):
            name = self._within_project(path)
            text = _copyable_text(self._project / path, agent.files)
            if name and text is not None and not name.startswith(".agentkit/"):
                files[name] = mask_secrets(text, self._agent, project=self._project)
            else:
                self.notes.append(
                    f"{path} is left out: it is not a small text file of the project."
                )
        if files:
            self.notes.append(f"These are copied as they are today: {', '.join(files)}")
        return files

    def _within_project(self, name: str) -> str | None:
        path = Path(name)
        if path.parts[:1] == ("~",):  # A name such as `~draft.md` is the project's own.
            path = path.expanduser()
        path = Path(os.path.normpath(self._project / path))
        if path.is_relative_to(self._project):
            return path.relative_to(self._project).as_posix()
        return None

    def _stand_ins(self) -> list[dict[str, Any]]:
        """Each recorded result for a call like its own. A tool's last serves any other call."""
        results = {entry["id"]: entry for entry in self._of_type("result")}
        calls = [call for call in self._calls if call.tool not in _NEVER_REPLACED]
        last_calls = {call.tool: call for call in calls}
        stand_ins = []
        for call in calls:
            stand_in: dict[str, Any] = {"tool": call.tool}
            if call is not last_calls[call.tool]:
                stand_in |= {"arguments": _as_conditions(call.arguments), "once": True}
            result = results.get(call.id, {"status": "denied"})
            if result["status"] == "denied":
                stand_in["error"] = "This call did not run when the case was recorded."
            else:
                stand_in["result" if result["status"] == "ok" else "error"] = result["text"]
                if result["text"].endswith(_CUT_RESULT_ENDING) or result.get("images"):
                    self.notes.append(f"A result of {call.tool} is not whole. Complete it.")
            stand_ins.append(stand_in)
        return stand_ins

    def _expectations(self) -> dict[str, Any]:
        calls = []
        for call in self._calls:
            if call.tool in _NOT_IN_EXPECTATIONS:
                continue
            expected: dict[str, Any] = {"tool": call.tool}
            # A file's path may be written in two ways, and its contents or a question in many.
            if call.tool not in _NEVER_REPLACED:
                expected["arguments"] = _as_conditions(call.arguments)
            calls.append(expected | {"verdict": call.verdict})
        is_kept = self._run.status in ("parked", "refused")
        return {"status": self._run.status if is_kept else "done", "calls": calls}


def _as_conditions(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of the arguments that a model would give again word for word: short, plain values."""
    conditions = {}
    for name, value in arguments.items():
        is_short_text = isinstance(value, str) and len(value) <= _LONGEST_EXPECTED_TEXT
        if isinstance(value, int | float) or (is_short_text and "secret:" not in value):
            conditions[name] = value
    return conditions


def _copyable_text(path: Path, scope: FileScope) -> str | None:
    try:
        if scope.can_read(path) and path.is_file() and path.stat().st_size <= MAX_COPIED_BYTES:
            return path.read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError):
        pass
    return None
