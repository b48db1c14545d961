"""Outside MCP servers, connected by the host and not the engine.

That way their errors can be scrubbed, nothing of theirs shows in `ps`, and their questions reach
the person.
"""
