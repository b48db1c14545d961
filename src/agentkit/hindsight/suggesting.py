"""Which allow rules would have spared a person questions that they always answered with yes."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from agentkit.gates.judge import judge
from agentkit.gates.paths import PATH_ARGUMENTS
from agentkit.gates.policy import TYPED_PREFIX, short_name
from agentkit.gates.rules import Matcher
from agentkit.hindsight.by_starts import command_clusters, path_clusters
from agentkit.hindsight.by_values import ByValues
from agentkit.hindsight.examples import MIN_YESES, Cluster, Example, Subject, left_over
from agentkit.hindsight.judging import Judged, Unjudged
from agentkit.hindsight.review import Review
from agentkit.spec.rules import Rule
from agentkit.toolbox.builtin import ENGINE_PARAMETERS
from agentkit.toolbox.tool import tools_named


@dataclass
class Suggestions:
    """What `agentkit rules suggest` finds."""

    clusters: dict[str, list[Cluster]] = field(default_factory=dict)
    """The new rules, by agent."""
    allowed_now: dict[str, tuple[str | Rule, ...]] = field(default_factory=dict)
    """Each of those agents' present `rules.allow`."""
    passed_over: Counter[str] = field(default_factory=Counter)
    """How many yeses no rule is suggested for, for each reason."""


@dataclass
class _Asked:
    """What a person said about one of an agent's tools."""

    first: Judged
    yeses: list[Example] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    """Every argument that a yes had."""


def suggest_rules(review: Review) -> Suggestions:
    """Only the wanted runs' yeses count, but a no counts however old it is."""
    found = Suggestions()
    asked: dict[tuple[str, str], _Asked] = {}
    noes: defaultdict[tuple[str, str], list[Judged | Unjudged]] = defaultdict(list)
    for run, one in review.calls(also_older=True):
        if one.past.outcome in ("refused", "edited"):
            name = one.call.tool if isinstance(one, Judged) else one.past.tool
            noes[run.agent, name].append(one)
        elif one.past.outcome == "approved" and isinstance(one, Judged):
            if not review.wanted.matches(run):
                continue
            if why := _why_no_rule_helps(one):
                found.passed_over[why] += 1
                continue
            about = asked.setdefault((run.agent, one.call.tool), _Asked(one))
            about.yeses.append(_as_yes(run.id, one))
            about.names.update(one.received)

    for (agent, tool), about in asked.items():
        refused = []
        for name in dict.fromkeys([tool, short_name(tool)]):  # An older run has the short name.
            refused += [_as_no(one, about) for one in noes[agent, name]]
        clusters = list(_without_secrets(_clusters(about, refused), about.first))
        if left := left_over(about.yeses, clusters):
            found.passed_over[_why_left_over(tool, refused)] += len(left)
        if clusters:
            found.clusters.setdefault(agent, []).extend(clusters)
            found.allowed_now[agent] = about.first.agent.setup.settings.rules.allow
    return found


def _why_no_rule_helps(judged: Judged) -> str | None:
    """Why a new allow rule would not have spared the question, or could not be written."""
    call = judged.call
    settings = judged.policy.settings
    if judged.tool.question:
        return "the question is the tool's own"
    if call.id.startswith(TYPED_PREFIX):
        return "a person typed the command"
    if judged.verdict.action == "deny":
        return "the call is denied now"
    if judged.verdict.action == "allow":
        return "the call is allowed now"
    matcher = Matcher(call, judged.policy)
    if matcher.limiting(settings.rules.ask) is not None:
        return "an ask rule covers the call"
    rules = settings.rules.model_copy(update={"allow": (call.tool,)})
    with_a_rule = replace(judged.policy, settings=settings.model_copy(update={"rules": rules}))
    if judged.verdict.reason or judge(call, with_a_rule, judged.permissions).action != "allow":
        return "the run had read a stranger's text"
    if any(matcher.allowing(settings.rules.allow)):
        return "a rule with `times` is there already"
    if judged.agent.is_allow_overridden:
        return "a flag or a variable replaced rules.allow"
    return _why_unwritable(judged)


def _why_left_over(tool: str, noes: list[Example]) -> str:
    why = f"no {MIN_YESES} calls of {short_name(tool)} fit one narrow rule"
    if noes:
        return f"{why} that leaves out those which were refused or edited"
    return why


def _why_unwritable(judged: Judged) -> str | None:
    setup = judged.agent.setup
    path = judged.received.get(PATH_ARGUMENTS.get(judged.call.tool, ""))
    if path and (setup.settings.project / path).is_relative_to(setup.agent.run.folder):
        return "the file is in the run's own folder"
    try:
        json.dumps(judged.received, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        return "TOML cannot hold the arguments"
    return None


def _as_yes(run: str, judged: Judged) -> Example:
    arguments = judged.received
    if name := PATH_ARGUMENTS.get(judged.call.tool):
        arguments = {name: arguments[name]}
    return Example(run, arguments, is_destructive=judged.verdict.effect == "destructive")


def _as_no(one: Judged | Unjudged, about: _Asked) -> Example:
    """Whatever the record leaves in doubt counts against a rule."""
    past = one.past
    first = about.first
    if not first.tool.server:
        call = replace(first.call, arguments=past.arguments)
        if isinstance(one, Judged):
            call = one.call
        with suppress(Exception):  # The tool's own validators run here.
            return Example("", dict(first.policy.received(call)), past.lost)
    if past.received is not None:
        return Example("", past.received, past.lost)
    may_have_defaults = about.names - past.arguments.keys()
    return Example("", past.arguments, past.lost | may_have_defaults)


def _clusters(about: _Asked, noes: list[Example]) -> list[Cluster]:
    tool = about.first.tool
    # A short name would also cover another tool of that name, which a server may well have.
    agent = about.first.agent
    name = short_name(tool.name)
    if agent.setup.servers or len(tools_named(name, agent.toolbox.tools)) > 1:
        name = tool.name
    subject = Subject(tool.name, name, about.first.policy)
    if tool.name == "Bash":
        return command_clusters(subject, about.yeses, noes)
    if tool.name in PATH_ARGUMENTS:
        return path_clusters(subject, about.yeses, noes)
    parameters = ENGINE_PARAMETERS.get(tool.name) or list(tool.schema.get("properties") or ())
    return ByValues(subject, about.yeses, parameters).clusters(noes)


def _without_secrets(clusters: list[Cluster], first: Judged) -> Iterator[Cluster]:
    """A value that is a secret now may have been recorded before it was one."""
    for cluster in clusters:
        written = cluster.rule.model_dump()
        unescaped = json.loads(json.dumps(written).replace("\\\\", ""))  # As in a folder's pattern.
        if not first.agent.scrub.finds_secret_in([written, unescaped]):
            yield cluster
