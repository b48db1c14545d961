"""The `agentkit review` command."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from agentkit import AgentkitError, Settings, ToolError, UsageError
from agentkit.extending import only_for_results, parse_settings
from agentkit_review.ci.formats import as_github, as_json, as_text
from agentkit_review.ci.gate import Gate
from agentkit_review.ci.logs import for_log
from agentkit_review.ci.sarif import as_sarif
from agentkit_review.ci.target import find_target
from agentkit_review.ci.verdict import Verdict

_FORMATS = {"text": as_text, "json": as_json, "github": as_github, "sarif": as_sarif}


def review(
    revisions: Annotated[
        str | None,
        Argument(
            metavar="RANGE",
            help="Such as main..HEAD, or one commit. By default, the uncommitted changes.",
        ),
    ] = None,
    staged: Annotated[bool, Option("--staged", help="Review what is staged.")] = False,
    fail_on: Annotated[
        Literal["critical", "major", "minor", "never"],
        Option(help="Exit 1 on a finding that is this severe, or worse."),
    ] = "major",
    format: Annotated[
        Literal["text", "json", "github", "sarif"], Option(help="What to print.")
    ] = "text",
    project: Annotated[Path | None, Option(metavar="DIR", help="The project's folder.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="An alias or a full name.")] = None,
    max_budget: Annotated[float | None, Option(metavar="USD", help="For the review.")] = None,
    max_turns: Annotated[int | None, Option(metavar="N", help="Replies allowed.")] = None,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="For the review.")] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting, or config.KEY for the reviewer's."),
    ] = None,
) -> None:
    """Review a change, under the config and instructions from before it.

    It exits 0 only if the review is complete and nothing that it found is severe enough to fail.
    Standard input is not read: pipe a diff to `agentkit run review` instead.
    """
    flags = {
        "model": model,
        "max_budget_usd": max_budget,
        "max_turns": max_turns,
        "timeout": timeout,
    }
    if revisions and ".." not in revisions:
        _say(f"This is the one commit {revisions}. For your work since, give {revisions}..HEAD.")
    verdict = Verdict(None if fail_on == "never" else fail_on)
    try:
        with only_for_results():
            settings = _settings(assignments or [], flags)
            target = find_target(revisions, staged, project)
            Gate(target, settings, verdict, _say).run()
    except AgentkitError as error:
        verdict.give_up(str(error), error.exit_code)
    except (ToolError, OSError) as error:
        verdict.give_up(f"Cannot read the change: {error}", 1)

    if verdict.error is not None:
        _say(verdict.error)
    print(_FORMATS[format](verdict), flush=True)
    if format in ("json", "sarif"):  # These usually go to a file, and the log would say nothing.
        _say("\n".join([*verdict.warnings(), verdict.conclusion()]))
    if verdict.run:
        _say(f"Run {verdict.run}, ${verdict.usage.cost_usd:.4f}")
    raise Exit(verdict.exit_code)


def _settings(assignments: list[str], flags: dict[str, Any]) -> dict[str, Any]:
    """What the command line sets, as keywords for a session."""
    settings = parse_settings(assignments)
    known = {"config", *Settings.model_fields} - {"project"}
    for key in settings:
        if key not in known:  # The session would take some for arguments of its own.
            raise UsageError(f"--set {key}: unknown key. The reviewer's own go as config.KEY.")
    for key, value in flags.items():
        if value is not None:
            settings[key] = value
    return settings


def _say(text: str) -> None:
    print(for_log(text), file=sys.stderr, flush=True)
