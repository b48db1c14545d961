"""`python -m tests.release.describe TREE OUTPUT` writes a description of TREE's code as JSON.

`trees.describe_trees` starts it, in an empty folder and with that code first on the path.
"""

import importlib
import json
import sys
from pathlib import Path

from tests.release.annotations import our_modules
from tests.release.commands import describe_command_line
from tests.release.library import describe_library, find_hooks
from tests.release.routes import describe_routes, start_server


def describe():
    with start_server(Path.cwd()) as server:  # First, so that it starts while the rest is read.
        command_line = describe_command_line()  # This also loads the plugins and their hooks.
        package = importlib.import_module("agentkit")
        modules = [package]
        for name in package._MODULES:
            modules.append(importlib.import_module(f"agentkit.{name}"))
        library = describe_library(modules, find_hooks(our_modules()))
        return {**library, **command_line, **describe_routes(server)}


def check_origins(tree):
    """An installed copy that stood in for the tree's code would hide every break."""
    for name, module in sys.modules.items():
        file = getattr(module, "__file__", None)
        if name.startswith("agentkit") and file:
            assert Path(file).is_relative_to(tree), f"{name} came from {file}, not from {tree}."


if __name__ == "__main__":
    tree, output = map(Path, sys.argv[1:])
    description = describe()
    check_origins(tree)
    output.write_text(json.dumps(description))
