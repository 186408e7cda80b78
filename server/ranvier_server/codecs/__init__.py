"""Requests to work, and outputs to replies. Plain functions, safe on any thread."""
