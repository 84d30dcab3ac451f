schema: agent-graph.action.v1
id: apply
runner: host
effect: external
handler: migration.apply
