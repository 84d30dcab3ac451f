"""Bytes and text: JSON and YAML files, their schemas, and the digests of values."""
