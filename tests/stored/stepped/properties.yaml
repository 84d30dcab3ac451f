schema: agent-graph.properties.v1
graph: main
properties:
  - {name: only a user reviews, never: {immediate: main/review}}
  - {name: it can end, possible: {status: complete}}
