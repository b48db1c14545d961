"""What happened in a project while its person was away."""
