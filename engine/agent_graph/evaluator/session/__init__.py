"""The rule session: the product's only evaluator, and the record of what fired in it."""
