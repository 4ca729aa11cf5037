"""The skill-lens command."""
