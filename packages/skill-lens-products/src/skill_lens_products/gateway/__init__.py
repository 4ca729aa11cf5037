"""The one way out of a sandbox: the model relay, the egress proxy and the mock tools."""
