"""The one guard engine. The agent loop calls it directly; a product's hooks, over a socket."""
