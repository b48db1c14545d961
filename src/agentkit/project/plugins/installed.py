"""Installed plugins. Each is loaded and called alone, so that a broken one harms only itself."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

import pluggy

from agentkit.errors import describe
from agentkit.spec import hooks


@dataclass(frozen=True)
class Fault:
    """Something that could not be loaded."""

    source: str
    reason: str
    name: str = ""
    """The name that it probably offers."""

    def __str__(self) -> str:
        return f"{self.source} could not be loaded: {self.reason}"


class Plugins:
    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self._manager = pluggy.PluginManager(hooks.GROUP)
        self._manager.add_hookspecs(hooks)
        self._origins: dict[str, tuple[str, str]] = {}
        # pluggy's own loader stops at the first entry point that raises.
        for entry in entry_points(group=hooks.GROUP):
            package = entry.dist.name if entry.dist else entry.module
            try:
                self._register(entry.load(), package, entry.name)
            except (Exception, SystemExit) as error:
                self.faults.append(Fault(package, describe(error), entry.name))

    def collect(self, hook: str, kind: type[Any]) -> Iterator[tuple[str, Any]]:
        """All that plugins return from a hook, each with its package's name.

        Whatever is neither an instance nor a subclass of `kind` is its plugin's fault.
        """
        return self._each(hook, lambda items: [_checked(item, kind, hook) for item in items or ()])

    def extensions(self) -> dict[str, list[tuple[str, Any]]]:
        """Each extension's name, with the packages that offer it and what they offer."""
        offered: dict[str, list[tuple[str, Any]]] = {}
        for package, (name, target) in self._each("agentkit_extensions", lambda m: list(m.items())):
            offered.setdefault(name, []).append((package, target))
        return offered

    def _each(self, hook: str, read: Callable[[Any], list[Any]]) -> Iterator[tuple[str, Any]]:
        for implementation in getattr(self._manager.hook, hook).get_hookimpls():
            package, name = self._origins[implementation.plugin_name]
            try:
                items = read(implementation.function())
            except (Exception, SystemExit) as error:
                self.faults.append(Fault(package, describe(error), name))
            else:
                yield from ((package, item) for item in items)

    def _register(self, plugin: object, package: str, name: str) -> None:
        if self._manager.is_registered(plugin):  # Two entry points may name one module.
            return
        key = f"{package}:{name}"
        self._origins[key] = package, name
        try:
            self._manager.register(plugin, key)
            self._manager.check_pending()
        except pluggy.PluginValidationError:
            self._manager.unregister(plugin, key)
            raise


def _checked(item: Any, kind: type[Any], hook: str) -> Any:
    wants_class = kind is not hooks.Command
    if not (
        isinstance(item, type) and issubclass(item, kind) if wants_class else type(item) is kind
    ):
        wanted = f"subclasses of {kind.__name__}" if wants_class else "Command objects"
        raise TypeError(f"{hook} must return a list of {wanted}, not {item!r}")
    if not (isinstance(item.name, str) and item.name):
        raise TypeError(f"{item!r} needs a `name`")
    return item
