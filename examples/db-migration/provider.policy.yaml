schema: agent-graph.policy.v1
nodes:
  migrate/write: {attempts: 3, then: failed}
