"""Outcomes become totals, a delta and a verdict. Everything here is pure."""
