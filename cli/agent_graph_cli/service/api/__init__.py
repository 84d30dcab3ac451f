"""The requests of programs, in JSON."""
