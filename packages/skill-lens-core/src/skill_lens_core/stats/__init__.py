"""Confidence intervals and the sequential test. Counts go in and numbers come out.

Nothing here is random. Read `posterior`, `e_process`, `paired_test` and `trial` in that order:
each builds on the one before.
"""
