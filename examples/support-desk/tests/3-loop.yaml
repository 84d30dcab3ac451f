schema: agent-graph.test.v1
name: research goes round again until it is resolved
graph: desk
entry: default
state:
  facts:
    visits:
      triage: [{branch: refund}]
      find-order: [{order: 1042}]
      research: [{resolved: false}]
expect:
  statusCode: actionable
  primaryNode: research
  alternativeNodes: []
