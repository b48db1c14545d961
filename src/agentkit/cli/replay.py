"""agentkit runs replay, and agentkit runs export"""

import asyncio
import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from agentkit.cli.options import Assignments, Listing, ProjectDir, RunRef, SessionOptions
from agentkit.errors import UsageError
from agentkit.project.files.workspace import Workspace, expanded
from agentkit.runs.folder import locate
from agentkit.terminal.screen import Screen

if TYPE_CHECKING:
    from agentkit.replay.findings import Difference, Findings


def replay(
    run: RunRef,
    project: ProjectDir = None,
    assignments: Assignments = None,
    output: Listing = "text",
) -> None:
    """Play a run through today's config and code, and exit 1 if a verdict differs.

    It needs no key, runs no tool and changes no file.
    """
    from agentkit.replay import replaying

    workspace = Workspace.find(project)
    options = SessionOptions(project=project, assignments=assignments)
    with redirect_stdout(sys.stderr):  # An agent's own code may print.
        playing = replaying.replay(locate(workspace, run), workspace, options.settings())
        findings = asyncio.run(playing)
    if output == "json":
        print(json.dumps(asdict(findings)))
    else:
        _show(findings, Screen(sys.stdout, options.look()))
    if findings.differences:
        raise Exit(1)


def export(
    run: RunRef,
    file: Annotated[Path, Argument(help="Such as tests/test_orders.py.")],
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    project: ProjectDir = None,
) -> None:
    """Write a run as a pytest file, which fails if a rule or a tool changes its verdicts."""
    from agentkit.replay import exporting

    workspace = Workspace.find(project)
    file = expanded(file)
    if file.suffix != ".py":
        raise UsageError(f"{file} is no name for a test. Give one such as test_orders.py.")
    with redirect_stdout(sys.stderr):
        test = exporting.export(locate(workspace, run), workspace, file)
    if file.exists() and not force:
        raise UsageError(f"{file} exists. Choose another name, or add --force.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(test.source, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write {file}: {error.strerror}. Choose another place.") from None
    screen = Screen(sys.stderr)
    for remark in test.remarks:
        screen.say(remark, "warning")
    screen.say(f"Wrote {file}.")


def _show(findings: "Findings", screen: Screen) -> None:
    for difference in findings.differences:
        screen.say(_place_of(difference), "error")
        screen.say(f"  {difference.what}: was {difference.was}, now {difference.now}")
        screen.say(f"  {difference.why}")
    if findings.not_checked:
        screen.say("Not checked:", "warning")
    for sentence in findings.not_checked:
        screen.say(f"  {sentence}")
    compared = f"Compared {findings.compared} of {findings.calls} calls"
    if findings.differences:
        screen.say(f"{compared}. Differences: {len(findings.differences)}.", "error")
    elif findings.not_checked:
        screen.say(f"{compared}. Nothing differs in what was compared.")
    else:
        screen.say(f"{compared}. No difference.", "success")


def _place_of(difference: "Difference") -> str:
    if difference.call is None:
        return f"Turn {difference.turn}"
    by = f", by {difference.subagent}" if difference.subagent else ""
    call = f"call {difference.call} ({difference.tool}{by})"
    return f"Turn {difference.turn}, {call}: {difference.label}"
