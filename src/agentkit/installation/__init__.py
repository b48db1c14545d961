"""How this copy of agentkit was installed, and so which command adds something to it.

Import it only once something is found to be missing. A run that works has no use for it.
"""
