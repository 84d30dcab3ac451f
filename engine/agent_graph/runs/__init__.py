"""Runs: a state and the log of its changes.

`rules` decides what a step does, for any set of states. `steps` takes a step on one real Run.
"""
