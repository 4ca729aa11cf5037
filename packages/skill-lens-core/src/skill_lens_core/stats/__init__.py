"""Intervals and the sequential test. Pure: counts in, numbers out, with no randomness."""
