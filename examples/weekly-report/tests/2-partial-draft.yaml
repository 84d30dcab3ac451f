schema: agent-graph.test.v1
name: a partial draft is taken up again
graph: report
entry: default
state:
  outcomes: {report/draft: partial}
expect:
  statusCode: actionable
  primaryNode: draft
