"""What is known of some programs' command lines."""

import re

_RUNS_ANOTHER = re.compile(
    r"run|exec|x|dlx|npx|uvx|env|sudo|xargs|eval|nohup|time|timeout|nice|command|builtin|coproc"
    r"|find|(ba|da|z)?sh|python[\d.]*|node|perl|ruby"
)
_WITH_SUBCOMMANDS = {
    *("git", "gh", "make", "just", "cargo", "go", "dotnet", "gradle", "mvn", "docker", "kubectl"),
    *("npm", "pnpm", "yarn", "bun", "uv", "pip", "poetry", "ruff", "bundle", "composer"),
}


def has_subcommands(program: str) -> bool:
    """Whether a plain word after it says what to do. After `rm`, it says what to do it to."""
    return program in _WITH_SUBCOMMANDS


def runs_another(word: str) -> bool:
    """Whether this program or subcommand is a well-known one that runs what it is given."""
    return _RUNS_ANOTHER.fullmatch(word.rpartition("/")[2]) is not None
