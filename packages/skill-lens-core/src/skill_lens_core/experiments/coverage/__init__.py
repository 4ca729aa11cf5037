"""Find which passages of a skill its cases guard."""
