"""Serves ONNX models over gRPC and HTTP."""
