schema: agent-graph.policy.v1
facts: facts.json
nodes:
  main/write: {attempts: 3}
