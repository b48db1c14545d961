"""Use an agent from an editor, over the Agent Client Protocol."""
