"""What code scanning shows of each rule: what is wrong, and what to do."""

_RULES = {
    "test-failed": ("A test case fails", "Put the Graph right, or the case's expect."),
    "coverage-missing": ("No test case covers this", "Add a case: test --generate writes one."),
    "property-violated": ("A property is violated", "verify shows the counterexample."),
    "property-vacuous": ("No state meets a property's premise", "Correct its assume or when."),
    "property-unknown": ("A property was not decided", "Give verify a larger --budget."),
    "node-unreachable": ("No state reaches a node", "Correct the edges to it, or remove it."),
    "node-never-offered": ("A node is never offered", "Correct its checks, or remove it."),
    "entry-never-ends": ("No state completes an entry", "Give it a way to a terminal."),
    "terminal-ambiguous": ("Terminals disagree in one state", "Make their edges exclusive."),
    "terminal-requires-facts": ("A terminal's requiresFacts have no effect", "Check them earlier."),
    "external-effect-ungated": ("An external effect has no Gate", "Put a Gate before it."),
    "repeat-never-exits": ("A repeat edge hides another edge", "Give them different outcomes."),
    "evidence-outlives-rework": ("Old evidence passes new work", "Give the node its own fact."),
    "loop-unbounded": ("A loop has no limit", "Give its node attempts in the policy."),
    "route-tie": ("Only the Route id picks the primary Route", "Give one node a priority."),
    "outcome-unhandled": ("An outcome leads nowhere", "Add an edge for that outcome."),
    "subgraph-facts-shared": ("Two calls share their evidence", "Give each its own facts."),
    "fact-undeclared": ("A checked fact is not in the schema", "Correct its path, or declare it."),
    "fact-check-impossible": ("No valid facts pass a check", "Correct it, or the facts' schema."),
    "analysis-incomplete": ("A search ran out of time", "Give check a larger --budget."),
    "credential-found": ("A file holds a credential", "Revoke it, and have the host supply it."),
    "machine-path": ("A file names a home folder", "Write a path relative to the Provider."),
    "skill-binding-broken": ("A Skill's binding would not resolve", "Correct its metadata."),
    "stray-file-shipped": ("A bundle would hold a local file", "Move it out of the Provider."),
}


def rule_texts(rule: str, command: str) -> tuple[str, str]:
    """Any other code is its own summary, and the result's message says what to write."""
    summary = rule.replace("-", " ").capitalize()
    return _RULES.get(rule, (summary, f"Run agent-graph {command} to see the cause in place."))
