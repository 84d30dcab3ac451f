schema: agent-graph.graph.v1
id: main
entrypoints: {default: write}
nodes:
  - {id: write, kind: action, reasonCode: route.write, action: work.yaml, satisfiedBy: [{path: sha, exists: true}]}
  - {id: lint, kind: action, reasonCode: route.lint, action: work.yaml, satisfiedBy: [{path: checks.0, equals: passed}]}
  - {id: test, kind: action, reasonCode: route.test, action: work.yaml}
  - {id: deploy, kind: action, reasonCode: route.deploy, action: send.yaml}
  - {id: done, kind: terminal, terminalOutcome: completed}
  - {id: stopped, kind: terminal, terminalOutcome: failed}
edges:
  - {from: write, to: lint}
  - {from: write, to: test}
  - {from: write, to: stopped, outcomes: [failed]}
  - {from: test, to: write, kind: repeat, outcomes: [failed]}
  - {from: lint, to: deploy}
  - {from: test, to: deploy}
  - {from: deploy, to: done}
