"""From paths and settings to a plan. Nothing here spends money."""
