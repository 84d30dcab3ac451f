"""Questions over all states: the flaws of a Graph, its coverage, and how two versions differ."""
