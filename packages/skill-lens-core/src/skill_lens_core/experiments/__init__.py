"""Runs that are added to a plan's own, each chosen from the outcomes so far."""
