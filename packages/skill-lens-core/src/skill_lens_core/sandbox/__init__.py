"""Where untrusted work happens: private directories and confined processes."""
