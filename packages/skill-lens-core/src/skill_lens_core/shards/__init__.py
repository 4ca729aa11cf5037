"""Split one run over several machines, and merge their reports."""
