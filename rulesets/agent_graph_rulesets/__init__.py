"""The semantics of both kinds of graph, as rules: tables go in, rules come out.

A module holds one family. For an Agent Graph, read them in the order they fire: `settling`,
`edges`, `repeats`, `joins`, `offers`, `verdicts`. `execution` is the family for execution graphs.
"""
