schema: agent-graph.policy.v1
observed: [lint.problems, rehearsal.status] # CI may report these. A digest comes only from write.
nodes:
  migrate/write: {attempts: 3, then: failed}
  migrate/staging>rollout/restore: {repeatable: true}
  migrate/production>rollout/restore: {repeatable: true}
