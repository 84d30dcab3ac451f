schema: agent-graph.provider.v1
id: stored
version: 0.1.0
graphs:
  - graphs/main.yaml
catalogs:
  codes: codes.yaml
