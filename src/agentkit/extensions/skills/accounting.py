"""What `agentkit check` says of the files that loaded."""

from collections.abc import Iterable, Iterator

from agentkit import FileScope, Finding
from agentkit.extensions.skills.skill import Skill
from agentkit.extensions.skills.subagents import SubagentFile


def loaded(found: Iterable[Skill | SubagentFile], files: FileScope) -> Iterator[Finding]:
    """A line for each plugin and kind, which names each file."""
    groups: dict[str, list[str]] = {}
    for one in found:
        where = files.shown(one.plugin.root)
        heading = f"{_kind(one)} of {one.plugin.name} ({where})"
        groups.setdefault(heading, []).append(_name_and_file(one))
    for heading, names in groups.items():
        yield Finding("ok", f"{heading}, {len(names)} loaded: {', '.join(names)}.")


def style_faults(found: Iterable[Skill | SubagentFile]) -> Iterator[Finding]:
    for one in found:
        for fault in (*one.document.warnings, *one.style_faults()):
            yield Finding("warning", fault)


def _kind(one: Skill | SubagentFile) -> str:
    if isinstance(one, SubagentFile):
        return "Subagents"
    return "Commands" if one.is_command else "Skills"


def _name_and_file(one: Skill | SubagentFile) -> str:
    """Its name, and its file if the name does not give that away."""
    name = one.full_name.partition(":")[2]
    if name.rpartition(":")[2] in (one.path.stem, one.path.parent.name):
        return name
    return f"{name} ({one.path.name})"
