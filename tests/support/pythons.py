"""A Python that is installed where pyenv or uv would put it."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

_LEFT_OUT = ("site-packages", "test", "idlelib", "config-*", "ensurepip", "tkinter", "lib2to3")


def install_python(prefix):
    """Copy this interpreter and its standard library there, and return the program."""
    program = prefix / "bin/python3"
    program.parent.mkdir(parents=True)
    shutil.copy2(Path(sys._base_executable).resolve(), program)
    library = Path(sysconfig.get_path("stdlib"))
    ignore = shutil.ignore_patterns(*_LEFT_OUT, "__pycache__")
    shutil.copytree(library, prefix / "lib" / library.name, ignore=ignore)
    for shared in library.parent.glob("libpython3*.so*"):
        shutil.copy2(shared, prefix / "lib")
    return program


def make_venv(python, folder, *options):
    subprocess.run([python, "-m", "venv", "--without-pip", *options, folder], check=True)
