schema: agent-graph.properties.v1
graph: migrate
over: runs
properties:
  - name: production is migrated at most once
    atMostOnce: migrate/production>rollout/apply
  - name: what is reviewed was rehearsed in its final form
    when: {offered: migrate/review}
    then: {doneSince: {migrate/write: [migrate/rehearse]}}
  - name: staging is never restored twice
    atMostOnce: migrate/staging>rollout/restore
