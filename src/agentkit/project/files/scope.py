"""Building a run's file scope from its settings."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from agentkit.project.files.workspace import CONFIG_NAME, Workspace
from agentkit.spec.agent import AgentSpec, source_of
from agentkit.spec.extension import Folders
from agentkit.spec.files import ENV_TEMPLATES, FileScope
from agentkit.spec.patterns import Pattern, PatternSet, exactly, parse
from agentkit.spec.prompts import prompt_file

SCRATCH_PREFIX = "agentkit-scratch-"
"""Names the temporary folders that hold the engine's own, unscrubbed files."""

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")

_PRIVATE_IN_HOME = (".ssh", ".aws", ".gnupg", ".claude", ".claude.json")


def build_scope(
    agent: AgentSpec[Any],
    workspace: Workspace,
    secret_files: Iterable[Path],
    folders: Sequence[Folders],
    *,
    for_extension: bool,
) -> FileScope:
    settings, home = agent.settings, workspace.home
    listed = settings.writable_dirs + settings.extra_writable_dirs
    writable = tuple(dict.fromkeys(map(workspace.resolve, listed)))
    run_files = workspace.resolve(agent.run.files)
    shared = [workspace.resolve(path) for own in folders for path in own.readable]
    kept = [workspace.resolve(path) for own in folders for path in own.private]
    others = [*map(workspace.resolve, settings.readable_dirs), *writable, run_files, *shared]
    others += kept if for_extension else ()
    readable = _outermost(workspace.root, others)

    denied = [p for text in settings.denied_paths for p in parse(text, readable, home)]
    denied += [p for text in (CONFIG_NAME, ".env") for p in parse(text, readable, home)]
    private = [
        *secret_files,
        *(() if for_extension else kept),
        *(home / name for name in _PRIVATE_IN_HOME),
        *(path for path in workspace.root.glob(".env.*") if _hides_a_secret(path)),
        workspace.engine_dir,
        workspace.user_config_file.parent,
        workspace.user_data_dir,
    ]
    denied += [pattern for path in private for pattern in exactly(path)]
    denied.append(Pattern(Path(tempfile.gettempdir()).resolve(), f"{SCRATCH_PREFIX}*"))

    read_only = [
        pattern for path in (*_definition(agent, workspace), *shared) for pattern in exactly(path)
    ]
    for text in settings.agent_files:
        read_only += parse(text if "/" in text else f"./{text}", readable, home)
    return FileScope(
        workspace.root,
        readable,
        writable,
        home,
        run_files,
        PatternSet(denied),
        PatternSet(read_only),
    )


def _hides_a_secret(path: Path) -> bool:
    return path.is_symlink() and path.suffix[1:] not in ENV_TEMPLATES


def _outermost(project: Path, others: list[Path]) -> tuple[Path, ...]:
    roots = [project]
    for path in sorted(others, key=lambda p: len(p.parts)):
        if not any(path.is_relative_to(root) for root in roots):
            roots.append(path)
    return tuple(roots)


def _definition(agent: AgentSpec[Any], workspace: Workspace) -> Iterator[Path]:
    """The files that say what the agent is, and that it must therefore never change."""
    source = source_of(type(agent))
    if source:
        is_package = source.suffix == ".py" and (source.parent / "__init__.py").exists()
        holds_project = workspace.root.is_relative_to(source.parent)
        yield source.parent if is_package and not holds_project else source
    for prompt in (agent.prompt, *(subagent.prompt for subagent in agent.subagents)):
        if isinstance(prompt, Path):
            yield prompt_file(prompt, source)
    if agent.project_instructions:
        yield from (workspace.root / name for name in INSTRUCTION_FILES)
