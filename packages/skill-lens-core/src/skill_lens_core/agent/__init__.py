"""The one agent loop, and the runners that are built on it."""
