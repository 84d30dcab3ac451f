"""What a host holds: Providers, Graphs, Skill bindings and Run files.

Agents start the command at every step, so whatever a plain evaluation does not need is imported
late. Annotations use the lazy public names for the same reason.
"""
