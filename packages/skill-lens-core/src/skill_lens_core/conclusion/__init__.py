"""From results to the report: its figures, its gate and its headline. Nothing here spends money."""
