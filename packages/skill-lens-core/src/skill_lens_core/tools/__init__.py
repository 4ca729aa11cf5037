"""The tools that an agent is handed: mocks, files, scripts and skills."""
