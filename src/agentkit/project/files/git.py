"""The environment in which git starts no other program.

A repository's config can name hooks, filters and the like, and what those run may be a file that
an agent has just edited.
"""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from agentkit.errors import ToolError
from agentkit.project.files.search_path import search_path_without

_SECONDS = 60
_VARIABLES = {
    "LC_ALL": "C",  # Some failures are recognised by their wording.
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone would fetch a missing object, through a program that its config names.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    # A replacement could put a denied file's content behind another file's id.
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TRACE2": "0",
    "GIT_TRACE2_EVENT": "0",
    "GIT_TRACE2_PERF": "0",
}
# These say which of the user's own files to read, where `safe.directory` lives, and who they are.
_INHERITED = (
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
)
_SETTINGS = {
    "core.fsmonitor": "",  # Before 2.36, git took "false" for the name of a program.
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "log.showSignature": "false",
    # Either could name a denied file, and git would print pieces of it.
    "mailmap.file": os.devnull,
    "mailmap.blob": "",
}


def git_environment(folder: str | Path) -> dict[str, str]:
    """The variables under which git, in that folder, runs no hook, filter, monitor or fetch.

    Its PATH leaves the folder out, so that no program in it can pass for git.
    Keep to git's plumbing: a diff program, a pager, an editor and signing are not turned off.
    Raises `ToolError` if git is missing, or older than 2.31.
    """
    variables = {**os.environ, "PATH": search_path_without(os.environ, [Path(folder)])}
    settings = dict(_SETTINGS)
    # No flag turns filters off, and git runs them whenever it reads a working file.
    for key in _config_keys(folder, variables):
        if key.startswith("filter."):
            driver = key.rpartition(".")[0]
            for command in ("clean", "smudge", "process"):
                settings[f"{driver}.{command}"] = ""
            settings[f"{driver}.required"] = "false"
    return _with_settings(variables, settings)


def environment_for_objects(variables: Mapping[str, str]) -> dict[str, str]:
    """The same for commands that read no working file, and so meet no filter."""
    return _with_settings(variables, _SETTINGS)


def _with_settings(variables: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    env = {}
    for name, value in variables.items():
        if name in _INHERITED or not name.startswith("GIT_"):
            env[name] = value
    # Settings go here because -c cannot spell a filter that has "=" in its name.
    for index, (key, value) in enumerate(settings.items()):
        env[f"GIT_CONFIG_KEY_{index}"] = key
        env[f"GIT_CONFIG_VALUE_{index}"] = value
    return {**env, **_VARIABLES, "GIT_CONFIG_COUNT": str(len(settings))}


def _config_keys(folder: str | Path, variables: Mapping[str, str]) -> list[str]:
    # A git older than 2.31 would ignore the settings in the environment. It does not know
    # --config-env either, so with this it stops instead.
    argv = ["git", "--config-env=agentkit.locale=LC_ALL", "config", "--list", "--name-only", "-z"]
    env = environment_for_objects(variables)
    try:
        done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, timeout=_SECONDS)
    except OSError as error:
        raise ToolError(f"Cannot start git: {error.strerror}. Is it on the PATH?") from None
    except subprocess.TimeoutExpired:
        raise ToolError(f"git took more than {_SECONDS} s to read its config.") from None
    if b"unknown option: --config-env" in done.stderr:
        raise ToolError("git failed: version 2.31 or later is needed.")
    if done.returncode:
        raise ToolError("git cannot read its config. `git config --list` says why.")
    return os.fsdecode(done.stdout).split("\0")
