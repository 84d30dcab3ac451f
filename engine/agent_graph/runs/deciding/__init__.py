"""Deciding one command for one Run. Nothing here reads a clock or a file.

`decide` is the one way in. It hands each command to the module for its kind, which asks the `rules`
and writes events into a `draft`.
"""
