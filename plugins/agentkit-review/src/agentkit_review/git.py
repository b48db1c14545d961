"""Running git so that it writes nothing and starts no other program."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agentkit import ToolError

_MAX_BYTES = 128 * 2**20
_MAX_TEXT_BYTES = 2 * 2**20
_PATHS_PER_COMMAND = 200


class GitError(ToolError):
    """Git ran, and ended with an error."""


class Git:
    """The repository around a folder, for one tool call. Its commands share one time limit."""

    def __init__(self, folder: Path, seconds: float) -> None:
        from agentkit.extending import git_environment  # Every command imports this plugin.

        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._env = git_environment(folder)
        self.root = folder  # Where git runs until the real root is known.
        self.root = self._find_root()

    def run(self, *arguments: str, stdin: str = "") -> str:
        """All of the output, decoded so that any file name in it can be handed back to git."""
        output = self._execute(arguments, stdin, _MAX_BYTES)
        if len(output) > _MAX_BYTES:
            raise ToolError(f"git {arguments[0]} gave too much output. Ask for less.")
        return os.fsdecode(output)

    def text(self, *arguments: str) -> str:
        """Output for the model to read, cut short if it is huge."""
        output = self._execute(arguments, "", _MAX_TEXT_BYTES)
        if len(output) > _MAX_TEXT_BYTES:
            # Cut at a line's end, since the host would not recognise half of a secret.
            output = output.rpartition(b"\n")[0] + b"\n(Cut at 2 MiB. The rest is not shown.)\n"
        return output.decode(errors="replace")

    def _find_root(self) -> Path:
        try:
            top = self.run("rev-parse", "--show-toplevel").removesuffix("\n")
        except GitError as error:
            if "not a git repository" in str(error):
                raise ToolError(
                    "The project is not in a git repository. Review a piped diff, or read files."
                ) from None
            raise
        root = Path(top).resolve()
        if not self.root.is_relative_to(root):
            raise ToolError("The repository's core.worktree points away from the project.")
        return root

    def _execute(self, arguments: Sequence[str], stdin: str, limit: int) -> bytes:
        """Run git, and return its output. More than `limit` bytes means that it was cut short."""
        try:
            process = subprocess.Popen(
                ["git", "--no-pager", *arguments],
                cwd=self.root,
                env=self._env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise ToolError(f"Cannot start git: {error.strerror}. Is it on the PATH?") from None
        seconds_left = self._deadline - time.monotonic()
        output, errors = _communicate(process, stdin, limit, seconds_left)
        if time.monotonic() >= self._deadline:
            raise ToolError(
                f"git took more than {self._seconds:g} s. Ask for less, or tell the person to "
                "raise git_timeout or lower history_depth."
            )
        if process.returncode and len(output) <= limit:
            raise GitError(f"git {arguments[0]} failed: {_failure_reason(errors)}")
        return output


def batches(paths: Sequence[str]) -> Iterator[Sequence[str]]:
    """Split paths into groups that are small enough for one command line."""
    for start in range(0, len(paths), _PATHS_PER_COMMAND):
        yield paths[start : start + _PATHS_PER_COMMAND]


def _communicate(
    process: "subprocess.Popen[bytes]", stdin: str, limit: int, seconds: float
) -> tuple[bytes, bytes]:
    """Like `Popen.communicate`, but kills the process once its output is over `limit` bytes."""
    errors = bytearray()

    def write_stdin() -> None:
        assert process.stdin is not None
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(stdin.encode())

    def read_stderr() -> None:
        assert process.stderr is not None
        errors.extend(process.stderr.read())

    timer = threading.Timer(seconds, process.kill)
    pipe_threads = [threading.Thread(target=write_stdin), threading.Thread(target=read_stderr)]
    for thread in (timer, *pipe_threads):
        thread.daemon = True
        thread.start()
    with process:
        assert process.stdout is not None
        output = process.stdout.read(limit + 1)
        if len(output) > limit:
            process.kill()
        process.wait()
        timer.cancel()
        for thread in pipe_threads:
            thread.join()
    return output, bytes(errors)


def _failure_reason(errors: bytes) -> str:
    # Warnings are left out: they can quote a file.
    for line in errors.decode(errors="replace").splitlines():
        if line.startswith("fatal: "):
            return line.removeprefix("fatal: ")
    return "it gave no reason."
