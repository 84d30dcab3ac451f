schema: agent-graph.test.v1
name: a person signs off once both branches are in
graph: desk
entry: default
state:
  facts:
    visits:
      triage: [{branch: refund}]
      find-order: [{order: 1042}]
      research: [{resolved: false}, {resolved: true}]
expect:
  statusCode: waiting-user
  primaryNode: sign-off
  gateResolution: user
