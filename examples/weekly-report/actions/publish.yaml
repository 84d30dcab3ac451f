schema: agent-graph.action.v1
id: report.publish
runner: host
effect: external
handler: wiki.publish
