"""Choose the cases to run again: those that failed, and those that an edit affects."""
