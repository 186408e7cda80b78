"""Each function draws one chart from a report's plain numbers."""
