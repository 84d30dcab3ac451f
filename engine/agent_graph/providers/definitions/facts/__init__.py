"""The schema of the facts: a JSON Schema that the policy names."""
