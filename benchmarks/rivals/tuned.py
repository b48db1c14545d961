"""The least script, with the garbage collector kept out of its start and its exit."""

import gc
import runpy
from pathlib import Path

gc.disable()
runpy.run_path(str(Path(__file__).with_name("prompt.py")))
gc.freeze()
