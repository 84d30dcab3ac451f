schema: agent-graph.properties.v1
graph: migrate
over: runs
changing: [rehearsal.status] # suppose that a nightly job reports this too
properties:
  - name: it can always end
    alwaysPossible: {status: complete}
  - name: what is reviewed was linted in its final form
    when: {offered: migrate/review}
    then: {doneSince: {migrate/write: [migrate/lint]}}
  - name: what is reviewed was rehearsed in its final form
    when: {offered: migrate/review}
    then: {doneSince: {migrate/write: [migrate/rehearse]}}
