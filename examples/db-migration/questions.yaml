schema: agent-graph.properties.v1
graph: migrate
properties:
  - name: production needs a review
    when: {reached: migrate/production}
    then: {outcome: {migrate/review: completed}}
  - name: nothing is rehearsed while it is being rewritten
    never: {all: [{offered: migrate/rehearse}, {offered: migrate/write}]}
