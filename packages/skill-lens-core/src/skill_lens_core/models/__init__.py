"""The shapes that every stage shares: what people write, and what a run produces."""
