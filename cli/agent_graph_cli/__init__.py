"""The `agent-graph` command: options in, library calls, and results rendered for people."""
