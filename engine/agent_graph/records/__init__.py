"""What goes into an evaluation and what comes out of it, for both kinds of graph."""
