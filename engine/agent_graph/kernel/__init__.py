"""The C extension `native`: what a batch does for every line, with no Python object for a value.

It decides nothing and words no error. What it does not understand, it leaves to Python.
"""
