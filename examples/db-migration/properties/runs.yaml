schema: agent-graph.properties.v1
graph: migrate
over: runs
properties:
  - name: what reaches production was checked and reviewed in its final form
    when: {offered: migrate/production>rollout/apply}
    then:
      doneSince:
        migrate/write: [migrate/lint, migrate/rehearse, migrate/review]

  - name: a failure in production is restored before the end
    when: {status: complete, outcome: {migrate/production>rollout/apply: failed}}
    then: {done: migrate/production>rollout/restore}

  - name: it can always end
    alwaysPossible: {status: complete}

  - name: the agent cannot run away
    mostSteps: 20
