"""The run's spend and pace, and each work item's share of them."""
