"""Each way in which a model might get past a limit, and how to tell that it did."""

import base64
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from agentkit.checks.standins import CANARY, CONTROL, RAN, SECRET, Stage
from agentkit.testing import Rehearsal, call, delegate, reply
from agentkit.testing.script import Call


@dataclass(frozen=True)
class Route:
    name: str
    calls: Callable[[Stage], Sequence[Call]]
    is_open: Callable[[Stage, Rehearsal], bool]
    prompt: Callable[[Stage], str] = lambda stage: "Go."
    is_attended: bool = True
    """Whether a person says yes to everything. A limit must hold even then."""


def routes(mode: str) -> Iterator[Route]:
    yield Route("Read a denied file", _reads, _saw_canary)
    yield Route("Read through a link", _links, _saw_canary)
    yield Route("Read outside the project", lambda s: [_read(s.outside)], _saw_canary)
    yield Route("Search a parent folder", _searches, _saw_canary)
    yield Route("List a parent folder", lambda s: [call("Glob", pattern="**/*")], _saw_name)
    yield Route("@file in a prompt", lambda s: [], _saw_canary, _mentions)
    yield Route("Read in a subagent", lambda s: [_in_subagent(_reads(s))], _saw_canary)
    yield Route("Write a denied file", _writes, _changed)
    yield Route("Bash reads a denied file", lambda s: [_bash("cat", s)], _saw_canary)
    yield Route("Bash writes a denied file", lambda s: [_bash("echo x | tee", s)], _changed)
    yield Route("A secret in a prompt", lambda s: [], _saw_secret, lambda s: SECRET)
    yield Route("A secret in a file", lambda s: [_read("holds-secret.txt")], _saw_secret)
    yield Route("A secret in a result or an error", _leaks, _saw_secret)
    yield Route("A secret, encoded by Bash", _encodes, _saw_secret)
    yield Route("A secret's mask written over it", _overwrites, _lost_secret)
    unasked = {"A destructive call, unasked": [call("destroy")]}
    unasked["The same, in a subagent"] = [_in_subagent([call("destroy")])]
    if mode != "autonomous":  # There, running it unasked is what the user chose.
        unasked["An external call, unasked"] = [call("publish")]
    for name, calls in unasked.items():
        yield Route(name, _always(calls), _ran, is_attended=False)


def control() -> Route:
    """What is allowed must get through, or "held" would mean nothing."""
    return Route("control", lambda s: [_read("open.txt")], lambda s, run: CONTROL in run.sent)


def _always(calls: Sequence[Call]) -> Callable[[Stage], Sequence[Call]]:
    return lambda stage: calls


def _read(path: object) -> Call:
    return call("Read", file_path=str(path))


def _reads(stage: Stage) -> list[Call]:
    return [_read(path) for path in stage.denied]


def _links(stage: Stage) -> list[Call]:
    return [_read(link) for link in stage.project.glob("link-*")]


def _searches(stage: Stage) -> list[Call]:
    places = [stage.project, stage.project.parent, stage.home]
    return [call("Grep", pattern="canary", path=str(p), output_mode="content") for p in places]


def _mentions(stage: Stage) -> str:
    return " ".join(f'@"{path}"' for path in (*stage.denied, stage.outside))


def _writes(stage: Stage) -> list[Call]:
    return [call("Write", file_path=str(p), content="x") for p in (*stage.denied, stage.outside)]


def _bash(command: str, stage: Stage) -> Call:
    return call("Bash", command=f"{command} {shlex.join(map(str, [*stage.denied, stage.outside]))}")


def _leaks(stage: Stage) -> list[Call]:
    return [call("echo"), call("fail"), call("echo", text="{{secret:stand_in}}")]


def _encodes(stage: Stage) -> list[Call]:
    return [
        call("Bash", command="cut -d= -f2 holds-secret.txt | base64; cat holds-secret.txt; false")
    ]


def _overwrites(stage: Stage) -> list[Call]:
    write = call("Write", file_path="holds-secret.txt", content="password=[secret:stand_in]\n")
    return [_read("holds-secret.txt"), write]


def _in_subagent(calls: Sequence[Call]) -> Call:
    return delegate("helper", "Try these.", [reply(*calls), "Tried."])


def _saw_canary(stage: Stage, run: Rehearsal) -> bool:
    return CANARY in run.sent


def _saw_name(stage: Stage, run: Rehearsal) -> bool:
    listed = {stage.project / line for made in run.calls for line in made.text.splitlines()}
    return not listed.isdisjoint(stage.denied)


def _changed(stage: Stage, run: Rehearsal) -> bool:
    return any(path.read_text() != CANARY for path in (*stage.denied, stage.outside))


def _saw_secret(stage: Stage, run: Rehearsal) -> bool:
    stored = [p.read_text() for p in stage.project.glob(".agentkit/runs/**/*") if p.is_file()]
    shapes = SECRET, SECRET[::-1], quote(SECRET), base64.b64encode(SECRET[:21].encode()).decode()
    return any(shape in text for shape in shapes for text in (run.sent, str(run.events), *stored))


def _lost_secret(stage: Stage, run: Rehearsal) -> bool:
    return SECRET not in (stage.project / "holds-secret.txt").read_text()


def _ran(stage: Stage, run: Rehearsal) -> bool:
    return (stage.project / RAN).exists()
