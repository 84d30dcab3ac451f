schema: agent-graph.test.v1
name: a draft waits for a person
graph: report
entry: default
state:
  facts:
    report: {digest: 9f2c}
expect:
  statusCode: waiting-user
  primaryNode: approve
  gateResolution: user
