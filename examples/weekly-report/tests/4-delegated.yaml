schema: agent-graph.test.v1
name: the host may approve if it holds the authority
graph: report
entry: default
state:
  facts:
    report: {digest: 9f2c}
  authorities: [report.publish]
expect:
  statusCode: actionable
  primaryNode: approve
  gateResolution: session-authority
