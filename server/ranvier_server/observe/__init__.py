"""What operators see: logs, metrics, drift and traces."""
