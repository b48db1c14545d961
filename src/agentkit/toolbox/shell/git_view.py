"""A stand-in for a repository's store, made only of what the agent may read.

The real one also holds denied files, dangling objects, half-done rebases, LFS content and the
passwords in its config. So nothing is hidden in it: what is known to be harmless is copied out.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentkit.project.files.git import environment_for_objects
from agentkit.spec.files import FileScope
from agentkit.toolbox.shell.git_store import Store, UnusableRepositoryError, work_trees
from agentkit.toolbox.shell.small_files import read_small

MAX_COMMITS = 20_000
MAX_STORE_KIB = 2**19

_SECONDS = 60
_PLACEHOLDER = "(This file is a denied path, and its content is withheld.)\n"
_COPIED_SETTING = re.compile(
    r"(?m)^(core\.(?:filemode|ignorecase|symlinks|autocrlf|eol)|extensions\.objectformat)=(\w+)$"
)
_SUBMODULE = "160000"
_LIST_OBJECTS = ("--objects", "--no-object-names", "--missing=allow-any")


class _Entry(NamedTuple):
    """One version of one file."""

    path: str
    blob: str


class RepositoryView:
    """A git folder with the same refs, index and history, and placeholders for denied files."""

    def __init__(
        self, store: Store, files: FileScope, folder: Path, env: Mapping[str, str]
    ) -> None:
        self.store = store
        self.folder = folder
        self.mount_point = Path("/run", folder.name)
        self.pointer = folder / "pointer"
        """A `.git` file that leads to the mount point, for a worktree or a submodule."""
        self.problem: str | None = None
        """Why it cannot be shown just now."""
        self.is_cut = False
        """Whether the history is too large to copy, so that it has only the current commit."""
        self.denied_names: set[str] = set()
        self._files = files
        self._env = environment_for_objects(env)
        self._stamp: list[object] | None = None
        self._work_trees = [one for one in work_trees(store) if not files.is_denied(one)]
        self._shallow = b""
        self._tips: set[str] = set()
        self._copied: set[str] = set()
        self._denied_blobs: set[str] = set()

    def refresh(self) -> None:
        """Catch up with the real store, if that has changed."""
        stamp = list(self._take_stamp())
        if stamp == self._stamp:
            return
        self._stamp = stamp
        self.problem = None
        try:
            self._rebuild()
        except UnusableRepositoryError as error:
            self.problem = str(error)
        except OSError as error:
            self.problem = f"it could not be copied ({error.strerror}: {error.filename})"

    def _rebuild(self) -> None:
        shallow = read_small(self.store.common_dir / "shallow")
        if shallow != self._shallow:  # Known commits may have gained a past.
            self._shallow = shallow
            self._tips = set()
        refs = self._real_refs()
        head = self._in_store("rev-parse", "--verify", "--quiet", "HEAD^{commit}", may_fail=True)
        head = head.strip()
        tips = {*refs.values(), head} - {""}
        self.is_cut = self.is_cut or self._is_too_large(tips)
        if self.is_cut:
            refs = {name: id for name, id in refs.items() if id == head}
            tips = {head} - {""}
        self._write_skeleton(head)
        self._copy_objects(tips, self._staged())
        self._copy_index()
        placeholder = self._in_view("hash-object", "-w", "--stdin", stdin=_PLACEHOLDER).strip()
        for blob in self._denied_blobs - self._copied:
            refs[f"refs/replace/{blob}"] = placeholder
        packed = _lines(f"{id} {name}" for name, id in sorted(refs.items()))
        (self.folder / "packed-refs").write_bytes(os.fsencode(packed))

    def _real_refs(self) -> dict[str, str]:
        """Those that lead to a commit. A file's content has no name to be judged by otherwise."""
        shape = "--format=%(objecttype)%(*objecttype) %(objectname) %(refname)"
        refs = {}
        for line in self._in_store("for-each-ref", shape).split("\n")[:-1]:
            kind, id, name = line.split(" ")
            if kind in ("commit", "tagcommit") and not name.startswith("refs/replace/"):
                refs[name] = id
        return refs

    def _is_too_large(self, tips: set[str]) -> bool:
        sizes = re.findall(r"(?m)^size(?:-pack)?: (\d+)", self._in_store("count-objects", "-v"))
        count = self._new_history(tips, "--count", f"--max-count={MAX_COMMITS + 1}")
        return sum(map(int, sizes)) > MAX_STORE_KIB or int(count) > MAX_COMMITS

    def _write_skeleton(self, head: str) -> None:
        for name in ("objects/pack", "refs", "info"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        self.pointer.write_text(f"gitdir: {self.mount_point}\n")
        branch = self._in_store("symbolic-ref", "--quiet", "HEAD", may_fail=True)
        (self.folder / "HEAD").write_bytes(os.fsencode(f"ref: {branch}" if branch else f"{head}\n"))
        config = ["[core]", "repositoryformatversion = 1"]
        for key, value in _COPIED_SETTING.findall(self._in_store("config", "--list")):
            section, name = key.split(".")
            config += [f"[{section}]", f"{name} = {value}"]
        (self.folder / "config").write_text(_lines(config))
        common_dir = self.store.common_dir
        (self.folder / "info/exclude").write_bytes(read_small(common_dir / "info/exclude"))
        shallow = self._shallow
        if self.is_cut and head:
            shallow = f"{head}\n".encode()
        (self.folder / "shallow").unlink(missing_ok=True)
        if shallow:
            (self.folder / "shallow").write_bytes(shallow)

    def _copy_index(self) -> None:
        """Copy it, and have git pass over the denied files, which it cannot open in the sandbox."""
        git_dir = self.store.git_dir
        (self.folder / "index").unlink(missing_ok=True)
        for file in (git_dir / "index", *git_dir.glob("sharedindex.*")):
            if file.is_file() and not file.is_symlink():
                shutil.copy2(file, self.folder)  # git compares its time with the files'.
        denied = []
        for line in self._in_view("ls-files", "--stage", "-z").split("\0")[:-1]:
            details, _, path = line.partition("\t")
            if path in self.denied_names and details.endswith(" 0"):
                denied.append(f"{path}\0")
        # Writing it also spells a sparse index out, which git could not do in the sandbox.
        options = ("--force-write-index", "--skip-worktree", "-z", "--stdin")
        self._in_view("update-index", *options, stdin="".join(denied))

    def _staged(self) -> list[_Entry]:
        entries = []
        for line in self._in_store("ls-files", "--stage", "-z").split("\0")[:-1]:
            mode, blob, _stage, path = re.split(r"[ \t]", line, maxsplit=3)
            if mode != _SUBMODULE:
                entries.append(_Entry(path, blob))
        return entries

    def _copy_objects(self, tips: set[str], staged: list[_Entry]) -> None:
        """Pack what is new of all that the refs and the index lead to, less the denied files."""
        for entry in (*self._versions_in_history(tips), *staged):
            if self._is_denied(entry.path):
                self.denied_names.add(entry.path)
                self._denied_blobs.add(entry.blob)
        # The same content under an open name, such as an empty file, can be read anyway.
        open_blobs = {entry.blob for entry in staged if entry.path not in self.denied_names}
        wanted = self._objects_from(tips) - self._denied_blobs
        wanted |= self._existing(open_blobs - wanted - self._copied)
        if wanted := wanted - self._copied:
            pack = str(self.folder / "objects/pack/pack")
            options = ("--quiet", "--window=0", "--delta-base-offset")
            self._in_store("pack-objects", *options, pack, stdin=_lines(wanted))
        self._copied |= wanted
        self._tips |= tips

    def _versions_in_history(self, tips: set[str]) -> Iterator[_Entry]:
        """Every version of every file in the commits that are new."""
        if self.is_cut:
            for tip in tips - self._tips:
                for line in self._in_store("ls-tree", "-r", "-z", tip).split("\0")[:-1]:
                    _mode, _kind, blob, path = re.split(r"[ \t]", line, maxsplit=3)
                    yield _Entry(path, blob)
            return
        # With -c a merge lists what none of its parents has. The rest is listed in those.
        options = ("--stdin", "--root", "-r", "-c", "--raw", "--no-commit-id", "--no-renames", "-z")
        fields = self._in_store("diff-tree", *options, stdin=self._new_history(tips)).split("\0")
        for change, path in zip(fields[::2], fields[1::2], strict=False):
            blob = change.split()[-2]
            if blob.strip("0"):
                yield _Entry(path, blob)

    def _objects_from(self, tips: set[str]) -> set[str]:
        if self.is_cut:
            return self._objects_in(tips, "--no-walk")
        return set(self._new_history(tips, *_LIST_OBJECTS).split())

    def _existing(self, blobs: set[str]) -> set[str]:
        """A partial clone lacks some."""
        if not blobs:
            return set()
        return blobs & self._objects_in(blobs, "--ignore-missing")

    def _objects_in(self, ids: set[str], option: str) -> set[str]:
        listed = self._in_store("rev-list", *_LIST_OBJECTS, option, "--stdin", stdin=_lines(ids))
        return set(listed.split())

    def _new_history(self, tips: set[str], *options: str) -> str:
        revisions = [*(tips - self._tips), *(f"^{tip}" for tip in self._tips)]
        return self._in_store(
            "rev-list", *options, "--ignore-missing", "--stdin", stdin=_lines(revisions)
        )

    def _is_denied(self, path: str) -> bool:
        """A pattern may name the file in one work tree, and they all share its history."""
        return any(self._files.is_denied(f"{folder}/{path}") for folder in self._work_trees)

    def _take_stamp(self) -> Iterator[object]:
        """git replaces a file whenever it changes one, and that changes the file's folder too."""
        git_dir = self.store.git_dir
        common_dir = self.store.common_dir
        paths = [git_dir / "HEAD", git_dir / "index", git_dir / "reftable"]
        paths += [common_dir / name for name in ("packed-refs", "reftable", "shallow")]
        paths += [Path(folder) for folder, _folders, _files in os.walk(common_dir / "refs")]
        for path in paths:
            with suppress(OSError):
                facts = path.stat()
                yield facts.st_ino, facts.st_size, facts.st_mtime_ns

    def _in_store(self, *arguments: str, stdin: str = "", may_fail: bool = False) -> str:
        return self._git(self.store.git_dir, arguments, stdin, self._env, may_fail=may_fail)

    def _in_view(self, *arguments: str, stdin: str = "") -> str:
        """With no config but the view's own, so that no filter runs on a working file."""
        env = {**self._env, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        return self._git(self.folder, arguments, stdin, env, may_fail=False)

    def _git(
        self,
        git_dir: Path,
        arguments: tuple[str, ...],
        stdin: str,
        env: Mapping[str, str],
        *,
        may_fail: bool,
    ) -> str:
        work_tree = self.store.work_tree
        argv = ["git", f"--git-dir={git_dir}", f"--work-tree={work_tree}", *arguments]
        try:
            done = subprocess.run(
                argv,
                cwd=work_tree,
                env=env,
                input=os.fsencode(stdin),
                capture_output=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise UnusableRepositoryError(f"git took more than {_SECONDS} s to read it") from None
        if done.returncode and not may_fail:  # Its own words could quote a denied file.
            raise UnusableRepositoryError(f"`git {arguments[0]}` failed on it. Try `git fsck`")
        return os.fsdecode(done.stdout)


def _lines(texts: Iterable[str]) -> str:
    return "".join(f"{text}\n" for text in texts)
