"""Load, run, grade and gate the evals of Agent Skills."""
