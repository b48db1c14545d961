"""Installed plugins. Each is loaded and called alone, so that a broken one harms only itself."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pluggy

from agentkit.errors import describe
from agentkit.project.plugins.entry_points import plugin_entry_points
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


@dataclass(frozen=True)
class Implementation:
    """One plugin's function for a hook."""

    package: str
    entry_point: str
    function: Callable[..., Any]
    parameters: tuple[str, ...]

    def __call__(self, **arguments: Any) -> Any:
        """Call it with those of the hook's arguments that it takes."""
        return self.function(*[arguments[name] for name in self.parameters])


class Plugins:
    """Every package with an `agentkit` entry point. `faults` lists those that failed."""

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self._manager = pluggy.PluginManager(hooks.GROUP)
        self._manager.add_hookspecs(hooks)
        self._origins: dict[str, tuple[str, str]] = {}
        # pluggy's own loader stops at the first entry point that raises.
        for package, entry in plugin_entry_points():
            try:
                self._register(entry.load(), package, entry.name)
            except (Exception, SystemExit) as error:
                self.faults.append(Fault(package, describe(error), entry.name))

    def implementations(self, hook: str) -> list[Implementation]:
        found = []
        for registered in getattr(self._manager.hook, hook).get_hookimpls():
            package, entry_point = self._origins[registered.plugin_name]
            found.append(
                Implementation(package, entry_point, registered.function, registered.argnames)
            )
        return found

    def collect(self, hook: str, kind: type[Any]) -> Iterator[tuple[str, Any]]:
        """All that plugins return from a hook, each with its package's name.

        Whatever is neither an instance nor a subclass of `kind` is its plugin's fault.
        """

        def read(items: Any) -> list[Any]:
            return [_checked(item, kind, hook) for item in items or ()]

        return self._each(hook, read)

    def extensions(self) -> dict[str, list[tuple[str, Any]]]:
        """Each extension's name, with the packages that offer it and what they offer."""
        offered: dict[str, list[tuple[str, Any]]] = {}
        pairs = self._each("agentkit_extensions", lambda named: list(named.items()))
        for package, (name, target) in pairs:
            offered.setdefault(name, []).append((package, target))
        return offered

    def _each(self, hook: str, read: Callable[[Any], list[Any]]) -> Iterator[tuple[str, Any]]:
        for implementation in self.implementations(hook):
            package = implementation.package
            try:
                items = read(implementation())
            except (Exception, SystemExit) as error:
                self.faults.append(Fault(package, describe(error), implementation.entry_point))
                continue
            for item in items:
                yield package, item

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
    if kind is hooks.Command:
        fits = type(item) is kind
        wanted = "Command objects"
    else:
        fits = isinstance(item, type) and issubclass(item, kind)
        wanted = f"subclasses of {kind.__name__}"
    if not fits:
        raise TypeError(f"{hook} must return a list of {wanted}, not {item!r}")
    if not (isinstance(item.name, str) and item.name):
        raise TypeError(f"{item!r} needs a `name`")
    return item
