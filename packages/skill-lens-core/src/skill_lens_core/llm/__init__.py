"""One request to a model: its client, retries, stop reasons and price."""
