"""Every figure in the docs, measured by one command: `make bench`."""
