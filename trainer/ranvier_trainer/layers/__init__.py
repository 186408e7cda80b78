"""The layers, each with its forward pass and its gradient."""
