"""Writes a network as one ONNX file, and reads it back."""
