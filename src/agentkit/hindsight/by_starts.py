"""The narrowest rules on how a command or a path starts, which cover yeses and no no."""

import re
import shlex
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import PurePosixPath

from agentkit.gates.paths import PATH_ARGUMENTS
from agentkit.gates.programs import runs_another
from agentkit.gates.similar import is_subcommand
from agentkit.hindsight.by_values import ByValues
from agentkit.hindsight.examples import MIN_YESES, Cluster, Example, Subject, grouped, left_over
from agentkit.spec.rules import Rule

MAX_PARTS = 16
"""How many words a prefix may have, and how deep a folder may lie."""

_Examples = Sequence[Example]
_Parts = tuple[str, ...]


def command_clusters(subject: Subject, yeses: _Examples, noes: _Examples) -> list[Cluster]:
    from agentkit.gates.commands import simple_command  # The parser is seldom needed.

    @cache
    def words_in(line: str) -> _Parts:
        return tuple(simple_command(line) or ())

    def words_of(example: Example) -> _Parts:
        return words_in(str(example.arguments.get("command")))

    def rule_for(start: _Parts, group: _Examples) -> Rule | None:
        return _prefix_rule(start, [words_of(yes) for yes in group])

    return _longest_first(subject, yeses, noes, words_of, rule_for)


def path_clusters(subject: Subject, yeses: _Examples, noes: _Examples) -> list[Cluster]:
    """Rules for folders, and then for single files: at the project's top, or beside a no."""
    name = PATH_ARGUMENTS[subject.full_name]

    def folder_of(example: Example) -> _Parts:
        return PurePosixPath(str(example.arguments.get(name))).parent.parts

    clusters = _longest_first(subject, yeses, noes, folder_of, partial(_folder_rule, subject))
    others = left_over(yeses, clusters)
    return clusters + ByValues(subject, others, (), only_choices=True).clusters(noes)


def _longest_first(
    subject: Subject,
    yeses: _Examples,
    noes: _Examples,
    parts_of: Callable[[Example], _Parts],
    rule_for: Callable[[_Parts, _Examples], Rule | None],
) -> list[Cluster]:
    """Give a rule to the longest starts that enough yeses share, then to shorter ones."""
    unsure = [no for no in noes if no.unknown]
    sure = [no for no in noes if not no.unknown]
    found: dict[_Parts, Cluster] = {}
    left = list(yeses)
    for length in range(MAX_PARTS, 0, -1):

        def start_of(example: Example, length: int = length) -> _Parts:
            return parts_of(example)[:length]

        noes_by_start = grouped(sure, start_of)
        groups = grouped(left, start_of)
        left = []
        for start, group in groups.items():
            rule = None
            if len(start) == length and len(group) >= MIN_YESES:
                rule = rule_for(start, group)
            near = noes_by_start.get(start, []) + unsure
            if rule and not any(subject.may_allow(rule, no) for no in near):
                found[start] = Cluster(rule, group)
            else:
                left += group
    return _without_repeats(subject, found)


def _without_repeats(subject: Subject, found: dict[_Parts, Cluster]) -> list[Cluster]:
    """Fold each rule into one for a shorter start, if that covers its yeses too."""
    for start in list(found):  # The longest come first.
        yeses = found[start].yeses
        for length in range(len(start) - 1, 0, -1):
            wider = found.get(start[:length])
            if wider and all(subject.may_allow(wider.rule, yes) for yes in yeses):
                found[start[:length]] = Cluster(wider.rule, [*wider.yeses, *yeses])
                del found[start]
                break
    return list(found.values())


def _prefix_rule(start: _Parts, commands: Sequence[_Parts]) -> Rule | None:
    """None for a prefix that leaves open what is run, as `git` and `python -c` do."""
    named = [word for word in start if not word.startswith("-")]
    if not named or runs_another(named[-1]):
        return None
    following = [words[len(start)] for words in commands if len(words) > len(start)]
    if len(named) == 1 and any(map(is_subcommand, following)):
        return None
    try:
        return Rule(tool="Bash", prefix=shlex.join(start))
    except ValueError:  # It holds a wildcard, which a prefix cannot.
        return None


def _folder_rule(subject: Subject, start: _Parts, yeses: _Examples) -> Rule | None:
    """The one file that they name, or else the folder, with its subfolders only if need be."""
    name = PATH_ARGUMENTS[subject.full_name]
    paths = {yes.arguments[name] for yes in yeses}
    folder = PurePosixPath(*start)
    if len(paths) == 1:
        return Rule(tool=subject.name, arguments={name: paths.pop()})
    if start == ("/",):
        return None
    pattern = f"^{re.escape(str(folder))}/"
    if all(PurePosixPath(path).parent == folder for path in paths):
        pattern += "[^/]+$"
    return Rule(tool=subject.name, arguments={name: {"pattern": pattern}})
