"""`agentkit serve`: one more front end over `Session`."""
