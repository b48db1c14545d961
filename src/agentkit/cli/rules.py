"""agentkit rules"""

import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from agentkit.arguments import as_json
from agentkit.cli.options import Listing, ProjectDir, SessionOptions
from agentkit.errors import nearest
from agentkit.hindsight.agents import PresentAgents
from agentkit.hindsight.changes import Change, Changes, find_changes
from agentkit.hindsight.config import not_tried, read_proposal
from agentkit.hindsight.printing import as_config, counted
from agentkit.hindsight.review import Review
from agentkit.hindsight.suggesting import suggest_rules
from agentkit.project.config.layers import Layer
from agentkit.project.files.workspace import Workspace
from agentkit.runs.selection import RunFilter
from agentkit.terminal.screen import Screen

app = Typer(no_args_is_help=True)

_Agent = Annotated[str | None, Option(metavar="NAME", help="Only that agent's runs.")]
_Since = Annotated[str | None, Option(metavar="WHEN", help="Such as 12h, 7d or 2026-03-01.")]

_SHOWN = 10
_BEFORE = {
    "refused": "refused by a person",
    "edited": "edited by a person",
    "approved": "asked",
    "unanswered": "asked",
}


@app.command()
def suggest(project: ProjectDir = None, agent: _Agent = None, since: _Since = None) -> None:
    """Print, as TOML, the narrowest rules that would have spared five or more yeses and no no."""
    err = Screen(sys.stderr, SessionOptions(project=project).look())
    with redirect_stdout(sys.stderr):
        review = _review(project, agent, since)
        found = suggest_rules(review)
    if found.clusters:
        sys.stdout.buffer.write(f"{as_config(found)}\n".encode())  # TOML is UTF-8 in any locale.
        sys.stdout.flush()
    _say_what_is_missing(review, err)
    for why, count in found.passed_over.most_common():
        err.say(f"No rule for {counted(count, 'yes', 'yeses')}: {why}.", "muted")
    runs = counted(review.runs, "run", "runs")
    if not found.clusters:
        err.say(f"Nothing to suggest from {runs}. A rule needs five yeses, and never a no.")
        return
    rules = counted(sum(map(len, found.clusters.values())), "rule", "rules")
    err.say(f"{rules} from {runs}. Paste into agentkit.toml, then run `agentkit trust`.")
    for layer in review.agents.project.layers:
        has_rules = layer.origin == "project" and "rules" in layer.options.model_fields_set
        if has_rules and layer.agent in found.clusters:
            err.say(f"That file has {layer.key('rules')} already: put the new `allow` there.")


@app.command("try")
def try_(
    file: Annotated[
        Path | None, Argument(help="Settings to try, as if pasted into agentkit.toml.")
    ] = None,
    project: ProjectDir = None,
    agent: _Agent = None,
    since: _Since = None,
    output: Listing = "text",
) -> None:
    """Judge past calls by the present config, or by FILE, and show which verdicts change."""
    look = SessionOptions(project=project).look()
    err = Screen(sys.stderr, look)
    proposal = read_proposal(file) if file else []
    with redirect_stdout(sys.stderr):
        review = _review(project, agent, since, proposal)
        changes = find_changes(review)
    if output == "json":
        print(json.dumps(as_json(_as_data(changes, review))))
    else:
        _draw(changes, review, Screen(sys.stdout, look))
    _say_what_is_missing(review, err)
    if file and not any(layer.options.model_fields_set for layer in proposal):
        err.say(f"{file} has no setting to try, so this is by the present config.", "warning")
    if keys := not_tried(review.agents.project.layers, proposal):
        err.say(f"These settings of {file} were not tried: {', '.join(keys)}.", "warning")
    names = review.agents.project.catalog.names
    for layer in proposal:
        if layer.agent and layer.agent not in names:
            hint = nearest(layer.agent, names)
            err.say(f"{file}: no installed agent is named '{layer.agent}'. {hint}", "warning")


def _review(
    project: Path | None, agent: str | None, since: str | None, proposal: Sequence[Layer] = ()
) -> Review:
    wanted = RunFilter.parse(agent, None, since, None)
    return Review(PresentAgents(Workspace.find(project), proposal), wanted)


def _say_what_is_missing(review: Review, err: Screen) -> None:
    for problem in review.problems:
        err.say(problem, "warning")
    for why, count in review.unjudged.most_common():
        err.say(f"{counted(count, 'call', 'calls')} could not be judged: {why}.", "warning")


def _as_data(changes: Changes, review: Review) -> dict[str, Any]:
    return {
        "runs": review.runs,
        "judged": changes.judged,
        "changed": len(changes.changed),
        "overruled": sum(change.overrules_a_person for change in changes.changed),
        "unjudged": review.unjudged.total(),
        "changes": [asdict(change) for change in changes.changed],
        "problems": review.problems,
    }


def _draw(changes: Changes, review: Review, screen: Screen) -> None:
    """Each kind of change with its latest calls. Those that overrule a person come first, all."""
    kinds: defaultdict[str, list[Change]] = defaultdict(list)
    for change in sorted(changes.changed, key=lambda one: not one.overrules_a_person):
        kinds[f"{_BEFORE.get(change.before, change.before)} → {change.after}"].append(change)
    for kind, calls in kinds.items():
        is_grave = calls[0].overrules_a_person
        screen.say(f"{kind}: {len(calls)}", "error" if is_grave else "accent")
        shown = calls if is_grave else calls[-_SHOWN:]
        screen.columns([[one.run, one.agent, one.label] for one in shown])
        if len(shown) < len(calls):
            screen.say(f"And {len(calls) - len(shown)} earlier, in --output json.", "muted")
        screen.say()
    screen.say(
        f"Judged {counted(changes.judged, 'call', 'calls')} of "
        f"{counted(review.runs, 'run', 'runs')}: {len(changes.changed)} changed, "
        f"{changes.judged - len(changes.changed)} the same. Not judged: {review.unjudged.total()}."
    )
