"""A report becomes text. Everything here is pure."""
