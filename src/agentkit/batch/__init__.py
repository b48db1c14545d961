"""One run for each line of some input, several at a time."""
