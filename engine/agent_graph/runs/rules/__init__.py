"""A change, put to the rules for a set of heads.

A real Run asks about a set of one, and a proof about every point that a Run can be at. Both carry
out the same `effects` and get the same `refusals`, so what is proved is what happens.
"""
