"""Training and judging forecasters."""
