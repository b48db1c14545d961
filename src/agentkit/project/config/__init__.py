"""Settings: where each comes from, how they merge, and which need trust."""
