"""Suites become work items, and work items become outcomes."""
