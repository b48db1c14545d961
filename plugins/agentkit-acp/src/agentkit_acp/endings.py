"""How a turn ended, or why a request failed, in the protocol's terms."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from acp import RequestError, schema

from agentkit import AgentkitError, ProviderError, UntrustedError, UsageError
from agentkit.events import Result
from agentkit.extending import inert
from agentkit_acp.editor import Editor
from agentkit_acp.text import escaped

_AUTHENTICATION_REQUIRED = -32000
_INVALID_PARAMS = -32602
_INTERNAL_ERROR = -32603


async def conclude(result: Result, editor: Editor) -> schema.StopReason:
    """The stop reason, once the person has been told what that cannot say. A failure raises."""
    match result.status:
        case "done":
            return "end_turn"
        case "interrupted":
            return "cancelled"
        case "limit":
            await editor.say(escaped(result.error or "A limit was reached."))
            # Only an answer that was cut short has text. Every other limit stops the requests.
            return "max_tokens" if result.text else "max_turn_requests"
        case "parked":
            await editor.say(
                "The run waits for an answer. Send a message to be asked again, or see "
                "`agentkit inbox`."
            )
            return "end_turn"
        case "refused":
            unanswered = "A call needed an answer that nobody gave, and was refused."
            await editor.say(escaped(result.error) if result.error else unanswered)
            return "end_turn"
    data = {"status": result.status, "retryable": result.retryable}
    raise RequestError(_INTERNAL_ERROR, inert(result.error or "The turn failed."), data)


@contextmanager
def as_request_errors(scrub: Callable[[str], str] = str) -> Iterator[None]:
    """Raise whatever goes wrong as an error whose message an editor can show."""
    try:
        yield
    except RequestError:
        raise
    except Exception as error:
        raise RequestError(_code_of(error), inert(scrub(_message_of(error)))) from error


def _code_of(error: Exception) -> int:
    if isinstance(error, ProviderError):
        return _AUTHENTICATION_REQUIRED
    if isinstance(error, UsageError):
        return _INVALID_PARAMS
    return _INTERNAL_ERROR


def _message_of(error: Exception) -> str:
    if isinstance(error, UntrustedError):
        return error.without_values
    if isinstance(error, AgentkitError):
        return str(error)
    return f"{type(error).__name__}: {error}"
