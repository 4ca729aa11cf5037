"""Each product as data: how to start it, and how to read what it printed."""
