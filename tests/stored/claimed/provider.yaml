schema: agent-graph.provider.v1
id: stored/claimed
version: 1.0.0
graphs: [main.yaml]
