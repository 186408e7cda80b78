"""Fits networks to tables and time series, in NumPy."""
