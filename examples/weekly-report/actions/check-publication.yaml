schema: agent-graph.action.v1
id: report.check-publication
runner: host
effect: read
handler: wiki.find-page
