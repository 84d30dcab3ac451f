schema: agent-graph.code-catalog.v1
codes:
  - code: route.main.work
    kind: route-reason
    summary: The work is still to be done.
