"""The life of the server: its ports, its workers, and their start and end."""
