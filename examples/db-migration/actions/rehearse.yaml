schema: agent-graph.action.v1
id: rehearse
runner: host
effect: write
handler: migration.rehearse
