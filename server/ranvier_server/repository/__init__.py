"""The model folder: what is in it, what should be served, and changing over to that."""
