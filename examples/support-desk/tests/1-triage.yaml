schema: agent-graph.test.v1
name: the supervisor goes first
graph: desk
entry: default
expect:
  statusCode: actionable
  primaryNode: triage
  handler: supervisor
