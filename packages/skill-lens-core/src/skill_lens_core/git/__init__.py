"""Read a repository's history."""
