"""Guards: the checks that a skill ships, which can act while its agent runs.

Start at `monitor`. The agent loop calls it directly, and a product's hooks call it over a socket.
"""
