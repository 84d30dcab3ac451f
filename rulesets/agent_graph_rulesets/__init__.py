"""The semantics of both kinds of graph, as decision tables of named rules.

A module holds one family. For an Agent Graph, read them in the order they apply: `checks`,
`settling`, `edges`, `joins`, `offers`, `verdicts`, `ranking`. `steps` and `laps` say what a Run
does between two states. `execution` is the family for execution graphs.
"""
