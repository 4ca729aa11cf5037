"""Run a plan's work items, here or on a cluster, and grade them."""
