"""The commands of `ranvier`, one module each. Heavy imports stay inside the functions."""
