"""Files on disk become skills, cases and settings, or a list of mistakes."""
