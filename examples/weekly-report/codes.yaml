schema: agent-graph.code-catalog.v1
codes:
  - code: route.report.draft
    kind: route-reason
    summary: There is no finished draft.
    document: resources/outline.md
  - code: route.report.approve
    kind: route-reason
    summary: Nobody has approved the draft.
  - code: route.report.publish
    kind: route-reason
    summary: The draft is approved, and is not published.
  - code: route.report.check-publication
    kind: route-reason
    summary: The report is said to be published, but has no URL.
