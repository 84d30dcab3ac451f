schema: agent-graph.test.v1
name: a publication with no URL is checked, not repeated
graph: report
entry: default
state:
  facts:
    report: {digest: 9f2c, approved: true}
  outcomes: {report/publish: completed}
expect:
  statusCode: actionable
  primaryNode: check-publication
