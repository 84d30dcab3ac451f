schema: agent-graph.properties.v1
graph: migrate
over: runs
properties:
  - name: what reaches production was checked and reviewed in its final form
    when: {offered: migrate/production>rollout/apply}
    then:
      doneSince:
        migrate/write: [migrate/lint, migrate/rehearse, migrate/review]

  - name: production is migrated at most once
    atMostOnce: migrate/production>rollout/apply

  - name: after a failure or a doubt in production, a restore is tried before the end
    when: {status: complete, outcome: {migrate/production>rollout/apply: [failed, unverified]}}
    then: {outcome: {migrate/production>rollout/restore: [completed, failed]}}

  - name: it can always end
    alwaysPossible: {status: complete}

  - name: the agent cannot run away
    mostSteps: 20
