schema: agent-graph.graph.v1
id: report
entrypoints:
  default: draft
nodes:
  - id: draft
    kind: action
    description: Write this week's report
    reasonCode: route.report.draft
    action: actions/draft.yaml
    satisfiedBy:
      - {path: report.digest, exists: true}
    resources:
      required: [resources/outline.md]

  - id: approve
    kind: gate
    description: Approve the draft
    reasonCode: route.report.approve
    gate:
      id: approve-report
      prompt: May this draft go out to the whole team?
      authority: report.publish
      delegatable: true
    satisfiedBy:
      - {path: report.approved, equals: true}

  - id: publish
    kind: action
    description: Publish the report
    reasonCode: route.report.publish
    action: actions/publish.yaml
    satisfiedBy:
      - {path: publication.url, exists: true}

  # Publishing twice is worse than not at all, so a claim with no URL is looked into, not retried.
  - id: check-publication
    kind: action
    description: Find out whether the report went out
    reasonCode: route.report.check-publication
    action: actions/check-publication.yaml

  - id: done
    kind: terminal
    terminalOutcome: completed
    join: any
edges:
  - {from: draft, to: draft, kind: repeat, outcomes: [partial]}
  - {from: draft, to: approve}
  - {from: approve, to: publish, kind: gatedBy}
  - {from: publish, to: done}
  - {from: publish, to: check-publication, outcomes: [unverified]}
  - {from: check-publication, to: done}
