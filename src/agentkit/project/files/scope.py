"""Building a run's file scope from its settings."""

import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from agentkit.project.files.workspace import CONFIG_NAME, Workspace
from agentkit.spec.agent import AgentSpec, declared_subagents, source_of
from agentkit.spec.extension import Folders
from agentkit.spec.files import ENV_TEMPLATES, FileScope
from agentkit.spec.patterns import Pattern, PatternSet, exactly, parse
from agentkit.spec.prompts import prompt_file

SCRATCH_PREFIX = "agentkit-scratch-"
"""Names the temporary folders that hold the engine's own, unscrubbed files."""

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")

_PRIVATE_IN_HOME = (".ssh", ".aws", ".gnupg", ".claude", ".claude.json")
# Where git keeps the contents of files, under names that no pattern would recognise.
_IN_GITS_STORE = ("objects", "lfs", "annex", "rr-cache", "rebase-*", "lost-found")


def build_scope(
    agent: AgentSpec[Any],
    workspace: Workspace,
    secret_files: Iterable[Path],
    folders: Sequence[Folders],
    *,
    for_extension: bool,
) -> FileScope:
    """Work out what a run may read and write.

    `folders` are the extensions'. Their private ones are readable in the scope that is built
    `for_extension`, and denied in the agent's.
    """
    settings = agent.settings
    listed = settings.writable_dirs + settings.extra_writable_dirs
    writable = tuple(dict.fromkeys(map(workspace.resolve, listed)))
    run_files = workspace.resolve(agent.run.files)

    shared: list[Path] = []
    private: list[Path] = []
    for extension_folders in folders:
        shared += map(workspace.resolve, extension_folders.readable)
        private += map(workspace.resolve, extension_folders.private)

    visible = [*map(workspace.resolve, settings.readable_dirs), *writable, run_files, *shared]
    hidden = list(secret_files)
    if for_extension:
        visible += private
    else:
        hidden += private
    readable = _outermost(workspace.root, visible)

    # The host loads its code, and the engine, as it goes.
    own_environment = Path(sys.prefix).resolve()
    if set(own_environment.parents).intersection(writable):
        shared.append(own_environment)

    return FileScope(
        project=workspace.root,
        readable=readable,
        writable=writable,
        home=workspace.home,
        run_files=run_files,
        denied=_denied(agent, workspace, readable, hidden),
        read_only=_read_only(agent, workspace, readable, shared),
    )


def _denied(
    agent: AgentSpec[Any], workspace: Workspace, readable: Sequence[Path], hidden: Sequence[Path]
) -> PatternSet:
    """What no tool may touch: `denied_paths`, `hidden`, and wherever secrets are kept."""
    home = workspace.home
    patterns: list[Pattern] = []
    roots = [*readable, *map(workspace.resolve, agent.settings.sandbox_readable)]
    for text in (*agent.settings.denied_paths, CONFIG_NAME, ".env"):
        patterns += parse(text, roots, home)
        if workspace.trial:  # A readable folder may lead back to the real project.
            patterns += parse(text, [workspace.original.root], home)
    for name in _IN_GITS_STORE:
        patterns += parse(f"**/.git/**/{name}", readable, home)
    for path in (*hidden, *_sensitive_paths(workspace)):
        patterns += exactly(path)
    temp_dir = Path(tempfile.gettempdir()).resolve()
    patterns.append(Pattern(temp_dir, f"{SCRATCH_PREFIX}*"))
    return PatternSet(patterns)


def _read_only(
    agent: AgentSpec[Any], workspace: Workspace, readable: Sequence[Path], shared: Sequence[Path]
) -> PatternSet:
    """What may be read and never written: agents' definitions, and the `shared` folders."""
    patterns: list[Pattern] = []
    for path in (*_definition_files(agent, workspace), *shared):
        patterns += exactly(path)
    for text in agent.settings.agent_files:
        # In gitignore syntax a bare name would match at any depth.
        anchored = text if "/" in text else f"./{text}"
        patterns += parse(anchored, readable, workspace.home)
    return PatternSet(patterns)


def _sensitive_paths(workspace: Workspace) -> Iterator[Path]:
    """The user's keys, logins and agentkit folders, and the `.env.*` files that are links."""
    for name in _PRIVATE_IN_HOME:
        yield workspace.home / name
    # `FileScope` denies these by name. Listing a link here denies its target as well.
    for path in workspace.original.root.glob(".env.*"):
        if path.is_symlink() and path.suffix[1:] not in ENV_TEMPLATES:
            yield path
    yield workspace.engine_dir
    yield workspace.user_config_file.parent
    yield workspace.user_data_dir


def _outermost(project: Path, others: list[Path]) -> tuple[Path, ...]:
    """The project, then each other folder that is not inside one already listed."""
    roots = [project]
    shallowest_first = sorted(others, key=lambda path: len(path.parts))
    for path in shallowest_first:
        if not any(path.is_relative_to(root) for root in roots):
            roots.append(path)
    return tuple(roots)


def _definition_files(agent: AgentSpec[Any], workspace: Workspace) -> Iterator[Path]:
    """The files that say what the agent is, and that it must therefore never change."""
    source = source_of(type(agent))
    if source:
        is_package = source.suffix == ".py" and (source.parent / "__init__.py").exists()
        holds_project = workspace.root.is_relative_to(source.parent)
        if is_package and not holds_project:
            yield source.parent
        else:
            yield source
    prompts = [agent.prompt]
    for subagent in declared_subagents(agent):
        prompts.append(subagent.prompt)
    for prompt in prompts:
        if isinstance(prompt, Path):
            yield prompt_file(prompt, source)
    if agent.project_instructions:
        for name in INSTRUCTION_FILES:
            yield workspace.root / name
