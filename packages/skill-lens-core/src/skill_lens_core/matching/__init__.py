"""Match regexes, paths and tool arguments."""
