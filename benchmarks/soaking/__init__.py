"""The parts of soak.py. Each returns findings: what was checked, the result, and if it holds."""
