"""The content-addressed store of paid results, judges' grades and past reports."""
