"""The one path from raw cells to results, for Python, the command line and the server."""
