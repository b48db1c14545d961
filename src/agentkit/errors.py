"""What can go wrong.

AgentkitError            for the person; exit 1
├── UsageError           wrong usage or config, and nothing ran; exit 2
│   ├── NotConfiguredError
│   ├── RunBusyError
│   ├── StaleQuestionError
│   └── UntrustedError
├── ProviderError        no credentials; exit 3
├── BusyError
├── PluginError
└── EngineError
    └── LoginNeededError
ToolError                for the model
└── RefusedError
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches


class AgentkitError(Exception):
    """A fault whose message says what failed, where, and what to do."""

    exit_code = 1


class UsageError(AgentkitError):
    """The arguments or the configuration are wrong. Nothing ran."""

    exit_code = 2


class NotConfiguredError(UsageError):
    """A setting or a secret that the agent needs has no value."""


class RunBusyError(UsageError):
    """Another process holds the run, or a plugin owns it."""


class StaleQuestionError(UsageError):
    """The question is not open. If another answer came first, the message says what it was."""


class UntrustedError(UsageError):
    """The project's own files hold risky settings that the user has not accepted."""

    def __init__(self, message: str, settings: Mapping[str, object]) -> None:
        super().__init__(message)
        self.settings = settings

    @property
    def without_values(self) -> str:
        """The message as it may be stored or sent. The whole one can quote a token."""
        keys = ", ".join(self.settings) or "the run's own options"
        return f"Some settings are not trusted: {keys}. Read them, then run `agentkit trust`."


class ProviderError(AgentkitError):
    """There is no way to reach a model."""

    exit_code = 3


class BusyError(AgentkitError):
    """A server has no room just now. Nothing ran."""


class PluginError(AgentkitError):
    """A plugin's code or declarations are at fault."""


class EngineError(AgentkitError):
    """The engine or an MCP server did not start, or died."""


class LoginNeededError(EngineError):
    """An MCP server wants a login, or rejects the credentials that it was sent.

    The MCP library raises errors of its own, on connecting or from any later request. A
    `Connection` passes what it caught to `Remote.explain`, in `toolbox/mcp/transport.py`, which
    returns this error if it applies. The request was not carried out, and the message says what
    to do. Once that is done, the same connection works again.
    """


class ToolError(Exception):
    """Raise this in a tool to tell the model why the call failed."""


class RefusedError(ToolError):
    """A tool met one of the run's limits. The call counts as denied."""


def describe(error: BaseException) -> str:
    """One line for an exception that nobody worded for a reader."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, AgentkitError | ToolError):
        # The message itself, where str() would forget that it can be translated.
        if error.args and isinstance(error.args[0], str):
            return error.args[0]
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that points from a misspelt word to the valid ones."""
    known = sorted(choices)
    if close := get_close_matches(word, known, n=1, cutoff=0.5):
        return f"Did you mean '{close[0]}'?"
    return f"The choices are: {', '.join(known)}." if known else "There is none to choose from."


@contextmanager
def blaming(culprit: str, scrub: Callable[[str], str] = str) -> Iterator[None]:
    """Report whatever a plugin's code raises as that plugin's fault."""
    try:
        yield
    except AgentkitError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(scrub(f"{culprit} failed: {describe(error)}")) from error
