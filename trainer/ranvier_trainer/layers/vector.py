"""All of a layer's parameters as one flat vector."""

from typing import Any

import numpy as np

from ranvier_trainer.layers.base import Array, Layer


class ParameterVector:
    """Rebinds every parameter to a view of `values`, and its gradient to a view of `gradients`.

    An optimizer then updates the whole network in a few array operations. Matrices come first, the
    widest in front, so that those to be regularised or preconditioned are slices too.
    """

    def __init__(self, layer: Layer, dtype: type[np.floating[Any]] = np.float32) -> None:
        self.parameters = sorted(
            layer.parameters(), key=lambda each: (each.value.ndim < 2, -each.value.shape[-1])
        )
        self.values: Array = np.empty(sum(each.value.size for each in self.parameters), dtype)
        self.gradients: Array = np.zeros_like(self.values)
        self.matrices = slice(
            sum(each.value.size for each in self.parameters if each.value.ndim > 1)
        )
        self.spans: list[slice] = []
        start = 0
        for each in self.parameters:
            span, shape = slice(start, start + each.value.size), each.value.shape
            self.values[span] = each.value.ravel()
            each.value = self.values[span].reshape(shape)
            each.gradient = self.gradients[span].reshape(shape)
            self.spans.append(span)
            start = span.stop
