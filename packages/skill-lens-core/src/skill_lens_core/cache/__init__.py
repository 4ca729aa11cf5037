"""Reuse paid results: their keys, and what may be taken from the store."""
