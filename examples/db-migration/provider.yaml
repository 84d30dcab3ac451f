schema: agent-graph.provider.v1
id: example/db-migration
version: 1.0.0
name: Database migration
description: An agent writes a schema migration, and takes it through review to staging and production.
graphs:
  - graphs/migrate.yaml
  - graphs/rollout.yaml
