schema: agent-graph.scenario.v1
name: the work is done once, and that ends the Run
graph: main
moves:
  - {step: main/work, expect: {statusCode: complete, outcome: completed}}
  - {step: main/work, refused: route-stale}
