"""Shipping a Provider: building and verifying bundles."""
