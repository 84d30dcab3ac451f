# Generated: it records what the Graph does today. Review it before you rely on it.
schema: agent-graph.test.v1
name: done ends the Graph
graph: main
entry: default
state:
  outcomes:
    main/work: completed
expect:
  statusCode: complete
  outcome: completed
