schema: agent-graph.test.v1
name: a denial is answered with no refund
graph: desk
entry: default
state:
  facts:
    visits:
      triage: [{branch: refund}]
      find-order: [{order: 1042}]
      research: [{resolved: true}]
      sign-off: [{decision: denied}]
expect:
  statusCode: complete
  outcome: completed
