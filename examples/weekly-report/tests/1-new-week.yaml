schema: agent-graph.test.v1
name: a new week starts with the draft
graph: report
entry: default
expect:
  statusCode: actionable
  primaryNode: draft
  requiredResources: [skill.report, report.outline]
