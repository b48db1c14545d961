"""What the warm process holds. It imports this module once, and no test does."""

import gc
import importlib
import inspect
import pkgutil

from pydantic import BaseModel

# Those that the project imports late, or that a library does.
_LIBRARIES = [
    "anyio._backends._asyncio",
    "anyio._core._subprocesses",
    "ftfy",
    "dbos",
    "pathspec",
    "psycopg",
    "sqlalchemy.dialects.sqlite",
    "typer._adapters",
]


def _own_modules():
    """The name of each module of the host, and of the plugins that are installed."""
    for package in pkgutil.iter_modules():
        if package.ispkg and package.name.startswith("agentkit"):
            folders = importlib.import_module(package.name).__path__
            for module in pkgutil.walk_packages(folders, f"{package.name}."):
                yield module.name


def _build_own_models(base=BaseModel):
    """Each would otherwise be built at its first use, in every command."""
    for model in base.__subclasses__():
        if model.__module__.startswith("agentkit"):
            model.model_rebuild()
            _build_own_models(model)


gc.disable()
try:
    for name in ["tests.support.warm", *_own_modules(), *_LIBRARIES]:
        importlib.import_module(name)
    _build_own_models()
    # Seeking a file that is no module's fills a cache, which pydantic needs for each `Config`.
    inspect.getmodule(compile("", "unknown.py", "exec"))
finally:
    gc.freeze()  # Or a collection in a forked process would copy every page of these.
    gc.enable()
