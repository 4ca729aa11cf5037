"""Shipped checks in a product: its hooks ask core's guard engine, which stays outside."""
