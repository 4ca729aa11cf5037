"""Each evaluator turns one result into checks."""
