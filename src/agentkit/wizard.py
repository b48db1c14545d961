"""The steps of `agentkit wizard`, for an agent's `wizard_steps()`.

A step whose key is a config field replaces the question that the field implies. Any other key only
steers later steps. A question, default or list of choices may be a function of the answers so far,
and a step is skipped where its `when` is false.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

__all__ = ["Step", "confirm", "password", "select", "text"]

T = TypeVar("T")
Dynamic: TypeAlias = T | Callable[[Mapping[str, Any]], T]
"""A value, or a function that computes it from the answers so far."""


@dataclass(frozen=True)
class Step:
    """One question. Make it with the functions of this module."""

    kind: Literal["text", "password", "select", "confirm"]
    key: str
    question: Dynamic[str]
    default: Dynamic[Any] = None
    choices: Dynamic[Sequence[str]] = ()
    when: Dynamic[bool] = True


def text(
    key: str, question: Dynamic[str], *, default: Dynamic[str] = "", when: Dynamic[bool] = True
) -> Step:
    """Ask for a line of text. It is asked again until the field accepts it."""
    return Step("text", key, question, default, when=when)


def password(key: str, question: Dynamic[str], *, when: Dynamic[bool] = True) -> Step:
    """Ask for a secret, which goes to the keychain or is left in a variable."""
    return Step("password", key, question, when=when)


def select(
    key: str,
    question: Dynamic[str],
    choices: Dynamic[Sequence[str]],
    *,
    default: Dynamic[str | None] = None,
    when: Dynamic[bool] = True,
) -> Step:
    """Ask for one of a list."""
    return Step("select", key, question, default, choices, when)


def confirm(
    key: str, question: Dynamic[str], *, default: Dynamic[bool] = False, when: Dynamic[bool] = True
) -> Step:
    """Ask for a yes or a no."""
    return Step("confirm", key, question, default, when=when)
