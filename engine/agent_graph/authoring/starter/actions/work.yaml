schema: agent-graph.action.v1
id: work
runner: agent
effect: write
skill: skills/getting-started/SKILL.md
