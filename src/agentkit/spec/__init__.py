"""What the author of an agent writes against. Import these names from `agentkit`."""
