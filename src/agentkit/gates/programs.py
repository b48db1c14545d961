"""The words in a shell command that are followed by another program to run."""

import re

_RUNS_ANOTHER = re.compile(
    r"run|exec|x|dlx|npx|uvx|env|sudo|xargs|eval|nohup|time|timeout|nice|command|builtin|coproc"
    r"|find|(ba|da|z)?sh|python[\d.]*|node|perl|ruby"
)


def runs_another(word: str) -> bool:
    """Whether this program or subcommand is a well-known one that runs what it is given."""
    return _RUNS_ANOTHER.fullmatch(word.rpartition("/")[2]) is not None
