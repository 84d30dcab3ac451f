"""Locating Resources, materializing graph-action ones, and checking what hosts return."""
