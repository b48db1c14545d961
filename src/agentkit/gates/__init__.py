"""Pure verdicts: whether a call runs, is refused, or needs a person."""
