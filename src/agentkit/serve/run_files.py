"""Handing out what a run has made: the files of its tools, and its pictures."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import PurePosixPath

from agentkit.project.setup import Setup
from agentkit.runs import Run
from agentkit.runs.images import IMAGES
from agentkit.runs.reading import agent_of
from agentkit.runs.record import Record
from agentkit.serve.bodies import RefusalError
from agentkit.serve.responses import File

_FILES = "files"
_MAX_BYTES = 64 * 2**20


def list_files(run: Run, env: Mapping[str, str]) -> Iterator[File]:
    """The plain files in the run's `files/`, by their scrubbed paths in the run's folder."""
    scrub = agent_of(run, env).scrub
    for parent, folders, names in os.walk(run.folder / _FILES):
        folders.sort()
        for name in sorted(names):
            path = PurePosixPath(parent, name)
            with suppress(FileNotFoundError):
                facts = os.lstat(path)
                if stat.S_ISREG(facts.st_mode):
                    yield {"path": scrub(str(path.relative_to(run.folder))), "size": facts.st_size}


def read_file(run: Run, path: str, env: Mapping[str, str]) -> bytes:
    """One of the run's pictures, or of its files with secrets masked. Anything else is refused."""
    top, *parts = path.split("/")
    if top not in (_FILES, IMAGES) or not parts or {"", ".", ".."} & set(parts):
        raise RefusalError(404, "path: give one from the run's list of files, or its transcript.")
    try:
        content = _read_without_links(run, [top, *parts])
    except (OSError, ValueError):
        raise RefusalError(404, "The run has no such file on this machine.") from None
    if top == IMAGES:
        return content
    setup = _setup_knowing_secrets(run, env)
    if setup.files.is_denied(setup.files.project.joinpath(*parts)):
        raise RefusalError(403, "A file of that name is a denied path.")
    masked = setup.scrubber()(content.decode(errors="surrogateescape"))
    return masked.encode(errors="surrogateescape")


def _setup_knowing_secrets(run: Run, env: Mapping[str, str]) -> Setup:
    """The run's agent, if it has every secret here that it had in the run."""
    agent = agent_of(run, env)
    if agent.setup is None:
        raise RefusalError(
            409, f"Secrets in it cannot be masked here. See `agentkit check {run.agent}`."
        )
    if agent.lacks_secret_options or Record.load(run.folder).withheld:
        raise RefusalError(
            409,
            "The run was given a secret as a flag, which cannot be masked here. "
            "Take the file from the run's folder.",
        )
    return agent.setup


def _read_without_links(run: Run, parts: list[str]) -> bytes:
    """Open each part from the one before. The agent can make links, and at any moment."""
    with ExitStack() as stack:
        descriptor = os.open(run.folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        for part in parts:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # A pipe would never open.
            descriptor = os.open(part, flags, dir_fd=descriptor)
            stack.callback(os.close, descriptor)
        facts = os.fstat(descriptor)
        if not stat.S_ISREG(facts.st_mode):
            raise FileNotFoundError
        if facts.st_size > _MAX_BYTES:
            raise RefusalError(413, "That file is over 64 MiB. Take it from the run's folder.")
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(_MAX_BYTES)
