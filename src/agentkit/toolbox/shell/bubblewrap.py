"""Whether bubblewrap works on this machine, and if not, what to do about it."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

ISOLATE = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")

_APPARMOR = """\
AppArmor keeps it from making a user namespace, as on Ubuntu 24.04. To allow it, save this as
/etc/apparmor.d/bwrap, and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`:
    abi <abi/4.0>,
    include <tunables/global>
    profile bwrap {program} flags=(unconfined) {{
      userns,
    }}"""
_CONTAINER = (
    "This is a container, which must allow user namespaces and a new /proc. Start it with "
    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined` and, for Docker, "
    "`--security-opt systempaths=unconfined`, or for Podman `--security-opt unmask=ALL`. "
    "If it holds nothing that the agent must not see, `sandbox = false` will do instead."
)
_ELSEWHERE = "It needs a Linux that allows user namespaces, which WSL 1 does not."


def why_no_sandbox(search_path: str, *, with_network: bool) -> str | None:
    """Why a sandbox cannot start on this machine, with the remedy. None if it can."""
    program = shutil.which("bwrap", path=search_path)
    missing = []
    if program is None:
        missing.append("bubblewrap")
    if with_network and not shutil.which("socat", path=search_path):
        missing.append("socat")
    if missing or program is None:
        install = f"sudo apt install {' '.join(missing)}"
        return f"{' and '.join(missing)} must be installed, on Linux. On Debian: `{install}`."
    trial = [program, *ISOLATE, "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":"]
    result = subprocess.run(trial, capture_output=True, text=True, check=False)
    if result.returncode:
        return f"bubblewrap cannot start here ({result.stderr.strip()}). {remedy(program)}"
    return None


def remedy(program: str, root: Path = Path("/")) -> str:
    """What would let bubblewrap start, going by the system's files beneath `root`."""
    if (root / "run/home").exists():
        return "This is agentkit's own sandbox, and another may not start inside it."
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        return _CONTAINER
    if _setting(root, "kernel.apparmor_restrict_unprivileged_userns") == "1":
        return _APPARMOR.format(program=Path(program).resolve())
    for name, wanted in (
        ("kernel.unprivileged_userns_clone", 1),
        ("user.max_user_namespaces", 9999),
    ):
        if _setting(root, name) == "0":
            return f"User namespaces are off. Turn them on: `sudo sysctl -w {name}={wanted}`."
    return _ELSEWHERE


def _setting(root: Path, name: str) -> str | None:
    with suppress(OSError):
        return (root / "proc/sys" / name.replace(".", "/")).read_text().strip()
    return None
