"""Methods that the host calls only if they were written for it.

Agents and extensions that are older than such a method may use its name for something else. So one
counts only if it is no tool, and has the declared parameters, by name.
"""

import inspect
from collections.abc import Callable, Iterator
from functools import cached_property, partialmethod
from typing import Any, TypeVar

from agentkit.spec.tools import tool_of

_MARK = "_agentkit_optional"
# None of these methods can be of use without returning None, so such a one has another job.
_FOREIGN_RESULTS = (str, bool, "str", "bool")
_Method = TypeVar("_Method", bound=Callable[..., Any])


def optional(method: _Method) -> _Method:
    """Mark a base class's method as one whose name a subclass may use for something else."""
    setattr(method, _MARK, True)
    return method


def is_optional(method: object) -> bool:
    return inspect.isfunction(method) and hasattr(method, _MARK)


def callback(member: object, name: str) -> Callable[..., Any] | None:
    """The member's own version of an optional method, if it has one that fits."""
    method = _own_method(member, name)
    if method and _fits(method, _declarations(type(member))[name]):
        return method
    return None


def misfits(member: object) -> Iterator[str]:
    """A warning for each method that has an optional one's name, and is not called."""
    for name, declared in _declarations(type(member)).items():
        method = _own_method(member, name)
        if (method and not _fits(method, declared)) or _is_code_but_no_method(member, name):
            parameters = ", ".join(inspect.signature(declared).parameters)
            yield (
                f"{type(member).__name__}.{name} is not called by agentkit, which calls only a "
                f"method {name}({parameters}) that may return None. Change it, or rename it."
            )


def unhide_mixins(cls: type) -> None:
    """Keep an optional method from hiding what a base that is listed later has by that name."""
    for name in _declarations(cls):
        found = [vars(base)[name] for base in cls.__mro__ if name in vars(base)]
        if len(found) > 1 and is_optional(found[0]):
            setattr(cls, name, found[1])


def _declarations(cls: type) -> dict[str, Callable[..., Any]]:
    """The optional methods that a class's bases declare, by name."""
    declared = {}
    for base in cls.__mro__:
        for name, attribute in vars(base).items():
            if is_optional(attribute):
                declared[name] = attribute
    return declared


def _own_method(member: object, name: str) -> Callable[..., Any] | None:
    """The bound method, unless the name holds the default, a tool, a property or plain data."""
    attribute = inspect.getattr_static(member, name)
    if name in vars(member) or is_optional(attribute) or tool_of(attribute):
        return None
    if callable(attribute) or isinstance(attribute, classmethod):
        method: Callable[..., Any] = getattr(member, name)
        return method
    return None


def _is_code_but_no_method(member: object, name: str) -> bool:
    """Whether the name holds a property, or a callable that was set on the instance."""
    attribute = inspect.getattr_static(member, name)
    if name in vars(member):
        return callable(attribute)
    return isinstance(attribute, property | cached_property | partialmethod)


def _fits(method: Callable[..., Any], declared: Callable[..., Any]) -> bool:
    signature = inspect.signature(method)
    _self, *expected = inspect.signature(declared).parameters
    names = [name.lstrip("_") for name in signature.parameters]
    return names == expected and signature.return_annotation not in _FOREIGN_RESULTS
