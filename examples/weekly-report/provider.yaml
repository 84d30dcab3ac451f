schema: agent-graph.provider.v1
id: example/weekly-report
version: 1.0.0
name: Weekly report
description: An agent drafts the week's report, a person approves it, and it is published once.
graphs:
  - graphs/report.yaml
catalogs:
  codes: codes.yaml
