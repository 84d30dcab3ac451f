schema: agent-graph.action.v1
id: lint
runner: host
effect: read
handler: migration.lint
