"""Grade one result: its checks, and the judge."""
