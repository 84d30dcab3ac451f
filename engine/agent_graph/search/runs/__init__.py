"""Every Run of a Graph at once, as decision diagrams: symbolic model checking.

`space` makes variables of what a Run holds, and `moves` has the rules of a step relate their values
before and after it. `explorer` finds what those moves can reach, and `replay` makes a path that it
found on a real Run.
"""
