"""The parts of a live session: what decides, asks, runs, counts and records. Start at turn.py."""
