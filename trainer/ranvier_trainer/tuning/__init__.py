"""Searching for better settings than the defaults."""
