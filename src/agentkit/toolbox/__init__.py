"""The tools of a session, from every source, in one shape."""
