"""Finding a state in which something happens, or proving that there is none.

The evaluator's own flow is run on `unknowns`, so its sets are `formulas` over all states. A `goal`
picks one of them. The `solver` finds the nearest state in it, and an evaluation confirms that.
"""
