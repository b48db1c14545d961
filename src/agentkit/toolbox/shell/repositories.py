"""The repositories in a sandbox: a view for each `.git`, or why there is none."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from agentkit.spec.files import FileScope
from agentkit.toolbox.shell.git_store import Store, UnusableRepositoryError, locate
from agentkit.toolbox.shell.git_view import RepositoryView


class Repositories:
    """Keeps a session's views up to date. `scratch` gives the folder to keep them in."""

    def __init__(
        self, files: FileScope, env: Mapping[str, str], scratch: Callable[[], Path]
    ) -> None:
        self._files = files
        self._env = env
        self._scratch = scratch
        self._by_store: dict[Store, RepositoryView] = {}
        self.views: dict[Path, RepositoryView] = {}
        """By the path of their `.git`."""
        self.problems: dict[Path, str] = {}
        """For each other `.git`, why it is hidden."""
        self.stores: set[Path] = set()
        """The real folders of them all."""

    def refresh(self, dot_gits: Iterable[Path], open_folders: Sequence[Path]) -> None:
        self.views = {}
        self.problems = {}
        self.stores = set()
        for dot_git in dot_gits:
            try:
                view = self._view_of(locate(dot_git, open_folders))
            except (UnusableRepositoryError, OSError, RuntimeError) as error:
                self.problems[dot_git] = str(error)
                continue
            self.stores |= {view.store.git_dir, view.store.common_dir}
            view.refresh()
            if view.problem:
                self.problems[dot_git] = view.problem
            else:
                self.views[dot_git] = view

    def _view_of(self, store: Store) -> RepositoryView:
        if self._files.is_denied(store.git_dir):
            raise UnusableRepositoryError("it is kept in a denied path")
        if store not in self._by_store:
            folder = self._scratch() / f"git-{len(self._by_store)}"
            self._by_store[store] = RepositoryView(store, self._files, folder, self._env)
        return self._by_store[store]
