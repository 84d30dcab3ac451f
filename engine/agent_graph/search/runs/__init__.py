"""Every Run of a Graph at once, as decision diagrams: symbolic model checking.

`space` makes variables of what a Run holds, its `facts` among them. `moves` has a relation for each
command that a host may send: its `patches` go through the rules of real Runs, as `changes`.
`relations` applies the moves to sets. `explorer` finds what they can reach, `paths` finds a way
there, and `replay` goes that way on a real Run.
"""
