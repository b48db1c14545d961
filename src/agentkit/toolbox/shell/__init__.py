"""Bash, run by the host.

The engine's own sandbox always leaves the working directory writable, and the output of a failed
command cannot be scrubbed. So the host runs the command, in a sandbox built from the file scope.

`runner.py` has a command's whole course. All but the tool itself loads with the first command.
"""

from agentkit.toolbox.shell.bash import Shell, bash_tool

__all__ = ["Shell", "bash_tool"]
