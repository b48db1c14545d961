"""The stand-ins of a test: giving results in order, and noticing when one fails the test."""

import inspect
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from agentkit.toolbox.methods import value_of
from agentkit.toolbox.tool import Arguments


def in_order(*results: object) -> Callable[..., object]:
    """A stand-in that gives each result in turn, and then repeats the last.

    One that is an exception is raised.
    """
    left = deque(results)

    async def next_result(**_arguments: object) -> object:
        result = left.popleft() if len(left) > 1 else left[0]
        if isinstance(result, Exception):
            raise result
        return result

    return next_result


def watched(stand_ins: Mapping[str, object], faults: list[AssertionError]) -> dict[str, object]:
    """The same stand-ins, which add to `faults` each failure that is the test's and no tool's."""
    wrapped = dict(stand_ins)
    for name, stand_in in stand_ins.items():
        if callable(stand_in):
            wrapped[name] = partial(_call_watched, name, stand_in, faults)
    return wrapped


async def _call_watched(
    name: str, stand_in: Callable[..., object], faults: list[AssertionError], /, **values: object
) -> object:
    try:
        _require_fit(name, stand_in, values)
        return await value_of(partial(stand_in, **values))
    except AssertionError as fault:
        faults.append(fault)
        raise


def _require_fit(name: str, stand_in: Callable[..., object], values: Arguments) -> None:
    try:
        with suppress(ValueError):  # A built-in, such as `dict`, may have no signature.
            inspect.signature(stand_in).bind(**values)
    except TypeError as error:
        given = ", ".join(values) or "no arguments"
        raise AssertionError(f"The stand-in for {name} is called with {given}: {error}.") from None
