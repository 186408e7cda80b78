"""The HTTP port: the Open Inference Protocol, Ranvier's own JSON, and /metrics."""
