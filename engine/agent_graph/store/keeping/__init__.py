"""One Run in the tables: its rows, its version, and its changes under a lock."""
