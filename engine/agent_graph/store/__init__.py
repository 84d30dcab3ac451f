"""A team's Runs in a database. It adds no semantics: every change goes through `runs.deciding`.

`store.py` is the way in. `keeping/` reads and writes one Run, and `databases/` has what differs
between SQLite and PostgreSQL. Each other module is a `runs` command.
"""
