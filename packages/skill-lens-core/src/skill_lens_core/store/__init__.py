"""The content-addressed store of paid results, judges' grades, past reports and their history."""
