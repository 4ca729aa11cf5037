"""Read the suites of `claude plugin eval`."""
