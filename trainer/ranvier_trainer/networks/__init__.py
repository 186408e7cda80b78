"""The standard networks, and how each is fitted to its data."""
