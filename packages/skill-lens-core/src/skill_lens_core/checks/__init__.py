"""The kinds of check. Each says what it needs, and grades a finished run."""
