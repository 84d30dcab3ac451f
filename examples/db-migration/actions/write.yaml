schema: agent-graph.action.v1
id: write
runner: host
effect: write
handler: migration.write
