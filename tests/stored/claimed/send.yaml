{schema: agent-graph.action.v1, id: send, runner: host, effect: external, handler: send}
