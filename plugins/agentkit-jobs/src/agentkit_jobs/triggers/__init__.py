"""Triggers, which start a job for each file that arrives or each webhook that is delivered."""
