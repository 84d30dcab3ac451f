# Generated: it records what this Run does today. Review it before you rely on it.
schema: agent-graph.scenario.v1
name: deploying
graph: main
entry: default
moves:
  - claim: main/write
    expect:
      statusCode: actionable
      primaryNode: write
      primaryReasonCode: route.write
      alternativeNodes: []
  - step: main/write
    outcome: completed
    patch:
      sha: a
    expect:
      statusCode: actionable
  - step: main/lint
    outcome: completed
    patch:
      checks:
        - passed
    expect:
      statusCode: actionable
      primaryNode: test
      primaryReasonCode: route.test
      alternativeNodes: []
  - step: main/test
    outcome: completed
    expect:
      statusCode: actionable
      primaryNode: deploy
      primaryReasonCode: route.deploy
      alternativeNodes: []
  - claim: main/deploy
    expect:
      statusCode: actionable
      primaryNode: deploy
      primaryReasonCode: route.deploy
      alternativeNodes: []
