"""A Provider's test cases: running them, measuring their coverage, and writing more."""
