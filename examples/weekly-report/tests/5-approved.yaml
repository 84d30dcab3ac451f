schema: agent-graph.test.v1
name: an approved draft is published
graph: report
entry: default
state:
  facts:
    report: {digest: 9f2c, approved: true}
expect:
  statusCode: actionable
  primaryNode: publish
  handler: wiki.publish
