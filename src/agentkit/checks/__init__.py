"""`agentkit check`: what would break, and whether the limits hold."""
