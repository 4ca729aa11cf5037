"""The one agent loop, its tools, and the paced, metered path to a model."""
