schema: agent-graph.test.v1
name: writing needs all three Resources
graph: notes
entry: default
expect:
  statusCode: actionable
  primaryNode: write
  requiredResources: [notes.style, notes.changes, notes.issues]
