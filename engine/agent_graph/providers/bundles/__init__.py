"""Shipping a Provider: building and verifying bundles, and binding Skills."""
