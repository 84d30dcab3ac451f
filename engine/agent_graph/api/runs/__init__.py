"""Runs: a state and the log of its changes, as a value and in a file."""
