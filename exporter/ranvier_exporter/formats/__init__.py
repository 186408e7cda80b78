"""A model file in the forms that other programs take. Each is derived from its ONNX graph."""
