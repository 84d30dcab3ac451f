"""The semantics of both kinds of graph, as decision tables of named rules.

A module holds one family. For an Agent Graph, read them in the order they apply: `checks`,
`settling`, `edges`, `joins`, `offers`, `verdicts`, `ranking`.

What a Run does between two states is in `steps`, `claims`, `retries`, `laps` and `evidence`.
What it refuses is in `guarantees`, `answers`, `people` and `versions`, and `progress` says what
counts as done. `execution` is the family for execution graphs.
"""
