"""What a host holds: Providers, Graphs, Skill bindings and Run files."""
