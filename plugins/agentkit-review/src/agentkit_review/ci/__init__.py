"""The `agentkit review` command, which is imported only when it runs."""
