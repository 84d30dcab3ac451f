"""From a state to an Evaluation: the rule session, and the two kinds of graph that run on it."""
