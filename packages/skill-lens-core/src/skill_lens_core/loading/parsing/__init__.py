"""Bytes to data that knows its lines: text, YAML, JSON and frontmatter."""
