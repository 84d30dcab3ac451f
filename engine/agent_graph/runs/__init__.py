"""Runs: a state and the log of its changes.

Every change is one of the `commands`. `deciding` turns it into `events`, given the `head` of the
Run, and `log` keeps those events. What has to agree with the proofs is in `rules`, on sets.
"""
