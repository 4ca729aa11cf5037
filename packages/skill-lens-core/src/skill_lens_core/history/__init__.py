"""What a run tells the store of itself: its report, and its part in the history."""
