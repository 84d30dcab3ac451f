schema: agent-graph.action.v1
id: restore
runner: host
effect: external
handler: migration.restore
