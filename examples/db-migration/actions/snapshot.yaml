schema: agent-graph.action.v1
id: snapshot
runner: host
effect: write
handler: migration.snapshot
