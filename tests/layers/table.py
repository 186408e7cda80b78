"""Every layer, once. A row here gains the gradient, save-and-load and export checks."""

import numpy as np

from layers.sequence_rows import ROWS as SEQUENCE_ROWS
from ranvier_trainer.layers.bins import Bins
from ranvier_trainer.layers.components import PrincipalComponents
from ranvier_trainer.layers.containers import Chain, Members, Sum
from ranvier_trainer.layers.dropout import Dropout
from ranvier_trainer.layers.encoding import Embedding, Encoding
from ranvier_trainer.layers.equilibrium import Equilibrium
from ranvier_trainer.layers.outputs import Bounding, Probabilistic
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.layers.reconstruction import Reconstruction
from ranvier_trainer.layers.scaling import METHODS, Scaling, Unscaling
from ranvier_trainer.layers.trend import Trend


def measured_unscaling(x):
    layer = Unscaling(list(METHODS))
    layer.measure(x * 3 + 1, x.dtype)
    return layer


def solved_trend(x):
    layer = Trend()
    layer.solve(x / 4, x[:, :2], trusted=np.array([True, False]))
    return layer


def with_blanks_and_categories(x):
    """The last two columns become category indices, some of them out of range."""
    x[:, -2:] = (x[:, -2:] * 2).round() + 1
    x[::3, 0] = x[::4, -1] = float("nan")
    return x


def with_indices(x):
    x[:, -2:] = (x[:, -2:] * 2).round() + 1.25  # Off the edge, where a nudge changes nothing.
    return x


# name: (make the layer, from the input if it takes one; the input's shape; how to change the input)
ROWS = {
    **{
        f"perceptron, {name}": (lambda name=name: Perceptron(3, name), (4,))
        for name in ("linear", "tanh", "logistic", "relu")
    },
    "perceptron, threshold": (lambda: Perceptron(3, "threshold", threshold=0.25), (4,)),
    "perceptron, over steps": (lambda: Perceptron(3, "tanh"), (5, 4)),
    "equilibrium": (lambda: Equilibrium(4), (3,)),
    "equilibrium, relu": (lambda: Equilibrium(4, "relu", steps=5), (3,)),
    "dropout": (lambda: Dropout(0.3), (4,)),
    "components, count": (lambda: PrincipalComponents(2), (4,)),
    "components, share": (lambda: PrincipalComponents(0.7), (4,)),
    "embedding": (lambda: Embedding([3, 2], width=2), (4,), with_indices),
    "embedding, alone": (lambda: Embedding([3, 2], width=2), (2,), with_indices),
    "chain": (lambda: Chain([Perceptron(3, "tanh"), Perceptron(2)]), (4,)),
    "sum": (lambda: Sum([Perceptron(2, "tanh"), Perceptron(2)]), (4,)),
    "reconstruction": (lambda: Reconstruction(Chain([Perceptron(2, "tanh"), Perceptron(4)])), (4,)),
    "members": (lambda: Members([Perceptron(2, "tanh"), Perceptron(2, "tanh")]), (4,)),
    "scaling": (lambda: Scaling(list(METHODS)), (len(METHODS),)),
    "unscaling": (measured_unscaling, (len(METHODS),)),
    "encoding, numbers": (lambda: Encoding([0, 0, 0], []), (3,), with_blanks_and_categories),
    "encoding, mixed": (
        lambda: Encoding([0, 0, 2, 3], [0, 3], max_one_hot=2),
        (4,),
        with_blanks_and_categories,
    ),
    "bins": (lambda: Bins(numbers=2, count=5), (3,)),
    "bins, no numbers": (lambda: Bins(numbers=0, count=5), (3,)),
    "trend": (solved_trend, (3,)),
    "probabilistic, logistic": (lambda: Probabilistic(1.5), (1,)),
    "probabilistic, softmax": (lambda: Probabilistic(), (3,)),
    "bounding": (lambda: Bounding(0, None), (2,)),
    "bounding, per output": (lambda: Bounding([-0.5, None, 0], [0.5, 0.25, None]), (3,)),
    **SEQUENCE_ROWS,
}
