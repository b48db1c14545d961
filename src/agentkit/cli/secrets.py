"""agentkit secrets"""

import getpass
import sys
from typing import Annotated

from typer import Argument, Typer

from agentkit.errors import UsageError
from agentkit.project.secrets import keychain
from agentkit.project.secrets.vault import MAX_LENGTH, check_length
from agentkit.terminal.screen import Screen

app = Typer(no_args_is_help=True)

_Name = Annotated[str, Argument(metavar="NAME", help='As in { keyring = "NAME" }.')]


@app.command("set")
def set_secret(name: _Name) -> None:
    """Store a secret, typed unseen or piped in. It is never an argument, which `ps` would show."""
    if not name[:1].isalnum():
        raise UsageError("A secret's name starts with a letter or a digit.")
    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    raw = sys.stdin.read(MAX_LENGTH + 2) if is_piped else getpass.getpass("Value: ")
    value = raw.removeprefix("\ufeff").strip()
    check_length(name, value)
    keychain.put(name, value)
    Screen(sys.stderr).say(f'Stored. Refer to it in agentkit.toml as {{ keyring = "{name}" }}.')


@app.command("list")
def list_secrets() -> None:
    """Print the names of the stored secrets."""
    for name in keychain.names():
        Screen(sys.stdout).say(name)


@app.command()
def delete(name: _Name) -> None:
    """Remove a secret."""
    keychain.delete(name)
