"""Runs: a state and its event log, in a JSON file that the host owns."""
