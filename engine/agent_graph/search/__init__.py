"""Finding a state in which something happens, or proving that there is none.

The evaluator's own flow is run on `unknowns`, so that its sets are formulas over all states. One of
the `goals` picks a formula. The `solver` finds the nearest state that satisfies it, and an
evaluation confirms that state.
"""
