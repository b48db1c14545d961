"""Bash, run by the host.

The engine's own sandbox always leaves the working directory writable, and the output of a failed
command cannot be scrubbed. So the host runs the command, in a sandbox built from the file scope.
"""

from agentkit.toolbox.shell.bash import bash_tool

__all__ = ["bash_tool"]
