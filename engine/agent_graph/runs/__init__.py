"""Runs: a state and the log of its changes. `rules` takes a step on sets; `steps`, on a Run."""
