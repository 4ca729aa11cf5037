"""Have a model write cases for unguarded passages, and keep those that prove themselves."""
