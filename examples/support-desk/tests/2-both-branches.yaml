schema: agent-graph.test.v1
name: a refund starts both branches
graph: desk
entry: default
state:
  facts:
    visits:
      triage: [{branch: refund}]
expect:
  statusCode: actionable
  primaryNode: find-order
  alternativeNodes: [research]
