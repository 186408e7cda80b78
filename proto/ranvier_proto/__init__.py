"""Ranvier's contracts: the wire messages, the manifest, and the runtime that follows it."""

__version__ = "0.1.0"
