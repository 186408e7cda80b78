"""A table's rows as the network's body sees them, ready to be batched."""

from collections.abc import Callable

import numpy as np

from ranvier_trainer.layers.base import Array
from ranvier_trainer.layers.network import Network, chunks
from ranvier_trainer.optimizers.problem import Batch, Examples
from ranvier_trainer.tables.whitening import Whitening

# Beyond this, the fixed layers run again for each batch.
_CACHE_BYTES = 256 << 20


def in_chunks(function: Callable[[Array], Array], x: Array) -> Array:
    first = function(x[:1])
    result = np.empty((len(x), first.shape[1]), first.dtype)
    for target, chunk in zip(chunks(result, like=x), chunks(x), strict=True):
        target[:] = function(chunk)
    return result


class Feed:
    def __init__(
        self,
        network: Network,
        whitening: Whitening | None,
        inputs: Array,
        targets: Array,
        weights: Array | None,
    ) -> None:
        """`targets` are what the body should give: scaled, and less the shortcut's part."""
        self._network, self.whitening = network, whitening
        self._inputs, self.targets, self.weights = inputs, targets, weights
        self._cache = None
        if self._prepare(inputs[:1]).nbytes * len(inputs) <= _CACHE_BYTES:
            self._cache = in_chunks(self._prepare, inputs)

    def __reduce__(self) -> tuple[type["Feed"], tuple[object, ...]]:
        """Another machine fills its own cache, which is many times the size of the inputs."""
        return Feed, (self._network, self.whitening, self._inputs, self.targets, self.weights)

    def _prepare(self, raw: Array) -> Array:
        x = self._network.front(raw)
        x = self._network.expansion(x) if self._network.expansion else x
        return self.whitening(x) if self.whitening else x

    def take(self, rows: Array) -> Batch:
        return Batch(
            self._prepare(self._inputs.take(rows, 0))
            if self._cache is None
            else self._cache.take(rows, 0),
            self.targets.take(rows, 0),
            None if self.weights is None else self.weights.take(rows, 0),
        )

    def examples(self, rows: Array) -> Examples:
        return Examples(rows, self.take)

    def outputs(self, member: Callable[[Array], Array], rows: Array) -> Array:
        return np.concatenate([member(batch.x) for batch in self.examples(rows).in_order()])
