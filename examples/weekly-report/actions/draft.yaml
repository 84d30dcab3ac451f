schema: agent-graph.action.v1
id: report.draft
runner: agent
effect: write
skill: skills/report/SKILL.md
