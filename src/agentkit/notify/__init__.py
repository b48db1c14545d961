"""Telling a person who is away what has become of a run.

`notifier.py` words a notification and puts it in the outbox of each destination. A process of its
own, `sender.py`, empties each outbox, so that a slow service holds up no run and no exit.
"""
