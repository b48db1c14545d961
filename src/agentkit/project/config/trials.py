"""A project's settings as they apply in a trial, whose root is a scratch folder."""

from collections.abc import Iterable
from pathlib import Path

from agentkit.project.files.workspace import Workspace
from agentkit.spec.settings import Notify, Settings


def settings_for_trial(
    settings: Settings, original: Workspace, skill_dirs: Iterable[str]
) -> Settings:
    """The settings with nothing writable outside the scratch folder, and nobody to notify.

    A folder within the original project becomes the scratch folder's of the same name. One
    outside it can still be read, and so can the original's `skill_dirs`.
    """
    readable, readable_outside = _split(settings.readable_dirs, original)
    for folder in map(original.resolve, skill_dirs):
        if folder.is_relative_to(original.root):  # Unless a link leads elsewhere.
            readable += (folder,)
    listed = settings.writable_dirs + settings.extra_writable_dirs
    writable, writable_outside = _split(listed, original)
    changes: dict[str, object] = {
        "readable_dirs": readable + readable_outside + writable_outside,
        "writable_dirs": writable,
        "extra_writable_dirs": (),
        "plugin_roots": tuple(map(original.named, settings.plugin_roots)),
        "sandbox_readable": tuple(map(original.named, settings.sandbox_readable)),
        "notify": Notify(),
    }
    for name in ("knowledge", "sources"):
        if given := getattr(settings, f"{name}_dir"):
            inside, _outside = _split([given], original)
            changes[f"{name}_dir"] = inside[0] if inside else Path(name)
    if settings.on_ask == "wait":  # Nobody can find a trial's question, to answer it.
        changes["on_ask"] = "park"
    return settings.model_copy(update=changes)


def _split(paths: Iterable[Path], original: Workspace) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """Those within the project as relative paths, and the others as absolute ones."""
    inside = []
    outside = []
    for path in map(original.named, paths):
        if path.is_relative_to(original.root):
            inside.append(path.relative_to(original.root))
        else:
            outside.append(path)
    return tuple(inside), tuple(outside)
