schema: agent-graph.graph.v1
id: migrate
entrypoints:
  default: write
nodes:
  - id: write
    kind: action
    description: Write the migration
    reasonCode: route.migrate.write
    action: actions/write.yaml
    priority: 30
    satisfiedBy: [{path: migration.digest, exists: true}]

  - id: lint
    kind: action
    description: Look for statements that lock a table
    reasonCode: route.migrate.lint
    action: actions/lint.yaml
    priority: 20
    satisfiedBy: [{path: lint.problems, equals: 0}]

  - id: rehearse
    kind: action
    description: Run it on a copy of production
    reasonCode: route.migrate.rehearse
    action: actions/rehearse.yaml
    priority: 10
    requiresFacts: [{path: replica.fresh, equals: true}]
    satisfiedBy: [{path: rehearsal.status, equals: passed}]

  - id: review
    kind: gate
    reasonCode: route.migrate.review
    gate: {id: review, prompt: "Is this migration safe to run?"}

  - {id: staging, kind: subgraph, graph: rollout, entry: default}

  - id: approve
    kind: gate
    reasonCode: route.migrate.approve
    gate:
      id: approve
      prompt: May it run on production now?
      authority: db.production
      delegatable: true

  - {id: production, kind: subgraph, graph: rollout, entry: default}

  - {id: migrated, kind: terminal, terminalOutcome: completed}
  - {id: abandoned, kind: terminal, terminalOutcome: failed, join: any}
edges:
  - {from: write, to: lint}
  - {from: write, to: rehearse}
  - {from: lint, to: write, kind: repeat, outcomes: [failed]}
  - {from: rehearse, to: write, kind: repeat, outcomes: [failed]}
  - {from: lint, to: review}
  - {from: rehearse, to: review}
  - {from: review, to: write, kind: repeat, outcomes: [failed]}
  - {from: review, to: staging, kind: gatedBy}
  - {from: staging, to: approve}
  - {from: staging, to: abandoned, outcomes: [failed]}
  - {from: approve, to: production, kind: gatedBy}
  - {from: approve, to: abandoned, outcomes: [failed]}
  - {from: production, to: migrated}
  - {from: production, to: abandoned, outcomes: [failed]}
  - {from: write, to: abandoned, outcomes: [failed]}
