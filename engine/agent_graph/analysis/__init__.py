"""Questions about a Graph over all states (`check`), and about two versions of it (`diff`)."""
