schema: agent-graph.scenario.v1
name: the third failed lint abandons the migration
graph: migrate
moves:
  - {step: migrate/write, patch: {migration: {digest: first}}}
  - {step: migrate/lint, outcome: failed}
  - {step: migrate/write, patch: {migration: {digest: second}}}
  - {step: migrate/lint, outcome: failed}
  - {step: migrate/write, patch: {migration: {digest: third}}}
  - {step: migrate/lint, outcome: failed, expect: {statusCode: complete, outcome: failed}}
