"""Shipping a Provider: building and verifying bundles, and the bindings of their Skills."""
