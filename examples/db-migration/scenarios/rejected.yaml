schema: agent-graph.scenario.v1
name: a rejected migration is checked again
graph: migrate
facts: {replica: {fresh: true}}
moves:
  - {step: migrate/write, patch: {migration: {digest: 5d1e}}}
  - {step: migrate/lint, patch: {lint: {problems: 0}}}
  - {step: migrate/rehearse, patch: {rehearsal: {status: passed}}}
  - {step: migrate/review, outcome: failed, expect: {primaryNode: write}}
  - {step: migrate/write, patch: {migration: {digest: 77ab}}, holds: {offered: migrate/rehearse}}
  - {step: migrate/review, refused: route-stale}
