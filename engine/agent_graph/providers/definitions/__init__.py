"""Loading and validating a Provider's definitions into typed values."""
