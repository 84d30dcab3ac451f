visits:
  triage: [{branch: refund}]
  research: [{}, {}, {}]
