schema: agent-graph.properties.v1
graph: migrate
properties:
  - name: production needs both checks, a review and staging
    when: {offered: migrate/production>rollout/apply}
    then:
      outcome:
        migrate/lint: completed
        migrate/rehearse: completed
        migrate/review: completed
        migrate/staging: completed
        migrate/approve: completed

  - name: no authority replaces the reviewer
    never: {immediate: migrate/review}

  - name: a migration that fails in production leads to a restore
    when: {outcome: {migrate/production>rollout/apply: failed}}
    then: {reached: migrate/production>rollout/restore}

  - name: a migration can get all the way
    possible: {reached: migrate/migrated}
