"""Ways to lower a loss. Each reports to a `Check` as it goes, which may end the run."""
