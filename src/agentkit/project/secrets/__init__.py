"""Secrets and credentials: fetching them, and scrubbing them from text."""
