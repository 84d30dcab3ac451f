schema: agent-graph.test.v1
name: a URL ends the week
graph: report
entry: default
state:
  facts:
    report: {digest: 9f2c, approved: true}
    publication: {url: "https://wiki.example/week-32"}
expect:
  statusCode: complete
  outcome: completed
