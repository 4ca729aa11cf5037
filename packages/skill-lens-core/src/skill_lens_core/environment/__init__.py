"""Where an agent works: its directory, its child processes and their sandbox. Start at `base`."""
