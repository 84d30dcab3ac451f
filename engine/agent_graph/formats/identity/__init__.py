"""Canonical JSON and the digests made from it, bit for bit as JavaScript makes them."""
