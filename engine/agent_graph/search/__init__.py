"""Finding a state in which something happens, by working back from it.

A goal becomes a condition on the state's unknowns (`conditions`), made from the session's own
answers (`tables`). A SAT solver finds the nearest state that meets it, or proves that none does
(`circuit`, `finder`). The rule session confirms every state that is found.
"""
