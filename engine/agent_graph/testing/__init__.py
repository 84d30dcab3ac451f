"""A Provider's test cases: running them, and writing those that coverage lacks."""
