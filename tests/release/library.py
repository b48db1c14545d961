"""Describes the Python API: the exports, the types that they lead to, and the plugin hooks."""

import ast
import dataclasses
import functools
import inspect
import textwrap
import typing

from pydantic import BaseModel

from tests.release.annotations import TypeReader, is_ours, show_default, show_value

HOSTS_OWN = ("Session.__init__", "FileScope.__init__", "FileScope.denied", "FileScope.read_only")
IMPLEMENTED_BY_THE_HOST = ("LiveSession",)
PUBLIC_DUNDERS = (
    *("__call__", "__enter__", "__exit__", "__aenter__", "__aexit__"),
    *("__iter__", "__next__", "__aiter__", "__anext__", "__len__", "__getitem__", "__contains__"),
)


def describe_library(modules, hooks=()):
    """The entries for the `__all__` of each module, and for each hook's specification."""
    exports = {}
    for module in modules:
        for name in module.__all__:
            exports[f"{module.__name__}.{name}"] = getattr(module, name)
    return Library(exports).describe(hooks)


def find_hooks(modules):
    hooks = []
    for module in modules:
        for value in vars(module).values():
            if inspect.isfunction(value) and hasattr(value, "agentkit_spec"):
                hooks.append(value)
    return hooks


class Library:
    """Describes exports by their public paths, and all other classes by their own names."""

    def __init__(self, exports):
        self._exports = exports
        self._classes = [value for value in exports.values() if inspect.isclass(value)]
        self._types = TypeReader()

    def describe(self, hooks):
        entries = {}
        for path, value in self._exports.items():
            entries[path] = self._export(path, value)
        for hook in hooks:
            entries[f"hook {hook.__name__}"] = self._hook(hook)

        # The list grows during the loop, as each class leads to others.
        for kind in self._types.reached:
            if kind not in self._classes:
                name = kind.__name__
                assert name not in entries, f"Users can reach two classes named {name}. Rename one."
                entries[name] = self._class(kind)
        # A class that a release did not export may be exported today.
        for kind in self._classes:
            entries.setdefault(kind.__name__, {**self._class(kind), "is_duplicate": True})
        return entries

    def _export(self, path, value):
        if typing.get_origin(value) or type(value).__name__ == "TypeAliasType":
            return {"gives": self._types.read(value, path.rpartition(".")[0])}
        if inspect.isclass(value):
            return self._class(value)
        if inspect.isroutine(inspect.unwrap(value)):
            return self._function(value)
        return {"instance_of": type(value).__name__}

    def _hook(self, hook):
        """Plugins supply the result, and take only the arguments that they name."""
        entry = self._function(hook)
        entry["accepts"] = entry.pop("gives")
        for name, parameter in entry["parts"].items():
            entry["parts"][name] = {"gives": parameter["accepts"]}
        return entry

    def _class(self, kind):
        is_protocol = typing.Protocol in kind.__bases__
        members = {}
        if not is_protocol and not issubclass(kind, BaseModel):
            members["__init__"] = self._constructor(kind)
        for name, owner in _member_owners(kind).items():
            if f"{kind.__name__}.{name}" not in HOSTS_OWN:
                members[name] = self._member(kind, name, owner)

        for name in getattr(kind, "__abstractmethods__", ()):
            if name in members:
                members[name]["required"] = True
        if is_protocol and kind.__name__ not in IMPLEMENTED_BY_THE_HOST:
            _require_everything(members)

        bases = []
        for base in kind.__mro__[1:]:
            if base in self._classes or not is_ours(base):
                bases.append(base.__name__)
        return {"bases": bases, "parts": members}

    def _constructor(self, kind):
        if kind.__init__.__qualname__ in HOSTS_OWN:  # A subclass may inherit it.
            return {}
        if kind.__init__ is object.__init__:
            return {"parts": {}}
        parameters = self._function(kind.__init__, skip=1)["parts"]
        if not inspect.isfunction(kind.__init__):
            del parameters["**"]  # The signature of Exception claims keywords, which it refuses.
        for name, field in _dataclass_fields(kind).items():
            if name in parameters and callable(field.default_factory):
                parameters[name]["default"] = show_default(field)
        return {"parts": parameters}

    def _member(self, kind, name, owner):
        value = inspect.getattr_static(kind, name, dataclasses.MISSING)
        if isinstance(value, classmethod | staticmethod):
            return {**self._function(getattr(kind, name)), "is_called_on_the_class": True}
        if isinstance(value, property):
            entry = {"is_attribute": True, "gives": self._function(value.fget)["gives"]}
            if value.fset:
                entry["is_writable"] = True
            return entry
        if isinstance(value, functools.cached_property):
            return {"is_attribute": True, "gives": self._function(value.func)["gives"]}
        if inspect.isfunction(value) and name not in _dataclass_fields(kind):
            return self._function(value, skip=1)
        return self._attribute(kind, name, owner, value)

    def _attribute(self, kind, name, owner, value):
        entry = {"is_attribute": True}
        for base in owner.__mro__:
            if annotation := inspect.get_annotations(base).get(name):
                entry["gives"] = self._types.read(annotation, base.__module__)
                break
        if not _is_frozen(kind):
            entry["is_writable"] = True

        default = None
        if name in _model_fields(kind):
            field = _model_fields(kind)[name]
            entry["required"] = field.is_required()
            if not field.is_required():
                default = show_default(field)
        elif name in _dataclass_fields(kind):
            default = show_default(_dataclass_fields(kind)[name])
        elif value is not dataclasses.MISSING and not inspect.ismemberdescriptor(value):
            default = show_value(value)
        if default is not None:
            entry["default"] = default
        return entry

    def _function(self, function, skip=0):
        """`skip` is 1 to leave out `self`."""
        signature = inspect.signature(function)
        module = getattr(function, "__module__", "builtins")
        parameters = {}
        for position, parameter in enumerate(list(signature.parameters.values())[skip:]):
            name, entry = _parameter(parameter, position)
            entry["accepts"] = self._types.read(parameter.annotation, module)
            parameters[name] = entry
        return {
            "is_async": inspect.iscoroutinefunction(function),
            "gives": self._types.read(signature.return_annotation, module),
            "parts": parameters,
        }


def _parameter(parameter, position):
    """A parameter's name and entry. No caller sees the names of `*args` and `**kwargs`."""
    if parameter.kind is parameter.VAR_POSITIONAL:
        return "*", {"position": position}
    if parameter.kind is parameter.VAR_KEYWORD:
        return "**", {}

    entry = {"passed_by": []}
    if parameter.kind is not parameter.KEYWORD_ONLY:
        entry["passed_by"].append("position")
        entry["position"] = position
    if parameter.kind is not parameter.POSITIONAL_ONLY:
        entry["passed_by"].append("keyword")
    if parameter.default is parameter.empty:
        entry["required"] = True
    else:
        entry["default"] = show_value(parameter.default)
    return parameter.name, entry


def _require_everything(members):
    """A user's class must have each member of a Protocol, and take each of its parameters."""
    for member in members.values():
        member["required"] = True
        for parameter in member.get("parts", {}).values():
            parameter["required"] = True


def _member_owners(kind):
    """The name of each public member, with the nearest class that declares it."""
    owners = {}
    for base in filter(is_ours, reversed(kind.__mro__)):
        for name in (*inspect.get_annotations(base), *vars(base), *_set_by_constructor(base)):
            if name in PUBLIC_DUNDERS or not name.startswith("_"):
                owners[name] = base
    if issubclass(kind, BaseModel):
        for name in dir(BaseModel):
            owners.pop(name, None)
    return owners


def _set_by_constructor(kind):
    constructor = vars(kind).get("__init__")
    if not inspect.isfunction(constructor) or dataclasses.is_dataclass(kind):
        return []
    names = []
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(constructor)))):
        is_assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_assigned and ast.unparse(node.value) == "self":
            names.append(node.attr)
    return names


def _dataclass_fields(kind):
    if not dataclasses.is_dataclass(kind):
        return {}
    return {field.name: field for field in dataclasses.fields(kind)}


def _model_fields(kind):
    if not issubclass(kind, BaseModel):
        return {}
    return kind.model_fields


def _is_frozen(kind):
    if issubclass(kind, BaseModel):
        return kind.model_config.get("frozen", False)
    return dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen
