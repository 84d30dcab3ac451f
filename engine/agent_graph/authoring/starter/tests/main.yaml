schema: agent-graph.test.v1
name: the work comes first
graph: main
entry: default
expect:
  statusCode: actionable
  primaryNode: work
  primaryReasonCode: route.main.work
