schema: agent-graph.graph.v1
id: main
entrypoints: {default: write}
nodes:
  - {id: write, kind: action, reasonCode: route.write, action: work.yaml, satisfiedBy: [{path: sha, exists: true}]}
  - {id: test, kind: action, reasonCode: route.test, action: work.yaml, satisfiedBy: [{path: tested, equals: true}]}
  - {id: review, kind: gate, reasonCode: route.review, gate: {id: review, prompt: Is it right?}}
  - {id: done, kind: terminal, terminalOutcome: completed}
edges:
  - {from: write, to: test}
  - {from: test, to: review}
  - {from: review, to: done}
  - {from: review, to: write, kind: repeat, outcomes: [failed]}
