schema: agent-graph.graph.v1
id: rollout
entrypoints:
  default: snapshot
# It is called twice and facts are global, so its steps go by recorded outcomes alone.
nodes:
  - id: snapshot
    kind: action
    description: Take a snapshot
    reasonCode: route.rollout.snapshot
    action: actions/snapshot.yaml

  - id: apply
    kind: action
    description: Run the migration
    reasonCode: route.rollout.apply
    action: actions/apply.yaml

  - id: restore
    kind: action
    description: Go back to the snapshot
    reasonCode: route.rollout.restore
    action: actions/restore.yaml

  - {id: applied, kind: terminal, terminalOutcome: completed}
  - {id: restored, kind: terminal, terminalOutcome: failed}
  - {id: stopped, kind: terminal, terminalOutcome: failed, join: any}
edges:
  - {from: snapshot, to: apply}
  - {from: apply, to: applied}
  - {from: apply, to: restore, outcomes: [failed, unverified]}
  - {from: restore, to: restored}
  - {from: snapshot, to: stopped, outcomes: [failed]}
  - {from: restore, to: stopped, outcomes: [failed]}
