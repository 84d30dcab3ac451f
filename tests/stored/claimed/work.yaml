{schema: agent-graph.action.v1, id: work, runner: host, effect: write, handler: work}
