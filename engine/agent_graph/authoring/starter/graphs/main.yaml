schema: agent-graph.graph.v1
id: main
entrypoints:
  default: work
nodes:
  - id: work
    kind: action
    description: Do the work
    reasonCode: route.main.work
    action: actions/work.yaml
    resources:
      required: [resources/procedure.md]
  - id: done
    kind: terminal
    terminalOutcome: completed
edges:
  - {from: work, to: done}
