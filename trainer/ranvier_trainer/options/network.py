"""Options that shape the network and its training."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ranvier_trainer.options.field import option


@dataclass(frozen=True, kw_only=True)
class StackOptions:
    hidden: Sequence[int] = option(
        (),
        "A hidden layer's neurons; repeat for more layers, or give 0 for none. "
        "The network is then exactly this plain stack.",
        metavar="N",
    )
    activation: str | None = option(
        None, "Of the hidden layers: relu, tanh, logistic, linear or threshold."
    )
    width: int | None = option(
        None, "Neurons in each hidden layer of the default network.", metavar="N"
    )
    depth: int | None = option(None, "Hidden layers in the default network.", metavar="N")
    feedback: bool = option(False, "Make the hidden layers equilibrium layers.")
    scaling: Sequence[str] | Mapping[str, str] = option(
        (),
        "How inputs are scaled: minmax, standard, deviation, robust, log or none. "
        "COL=METHOD sets one column.",
        metavar="METHOD",
        type=Sequence[str],
    )
    unscaling: Sequence[str] | Mapping[str, str] = option(
        (), "The same for targets.", metavar="METHOD", type=Sequence[str]
    )
    components: float | None = option(
        None, "Keep this many principal components or, below 1, this share of the variance."
    )
    bounds: Any = option(
        (),
        "LOW:HIGH for predictions (either side may be empty), COL=LOW:HIGH for one target, or "
        "none. A target that is never negative gets 0: by default.",
        metavar="LOW:HIGH",
        type=Sequence[str],
    )
    dropout: float | None = option(None, "The share of hidden outputs zeroed while training.")
    members: int | None = option(None, "Train this many networks and average them.", metavar="N")
    interval: float = option(0.9, "The share of outcomes that intervals enclose; 0 for none.")
    threshold: float | None = option(
        None, "For two classes: choose the second when its probability is at least this."
    )
    contamination: float = option(0.01, "The share of usual rows to flag as anomalies.")
    # Layer objects that spell out the whole stack.
    layers: Sequence[Any] = dataclasses.field(default=())


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    effort: str = option("default", "fast, default or best.")
    seed: int = option(0, "The same data, options and seed give the same file.", metavar="N")
    optimizer: str | None = option(None, "shampoo, adamw, sgd, lbfgs or lm (Levenberg-Marquardt).")
    loss: str | None = option(
        None,
        "squared, absolute, huber[:DELTA], minkowski[:POWER], quantile[:LEVEL] or cross-entropy.",
    )
    epochs: int | None = option(None, "Passes over the training rows, at most.", metavar="N")
    batch_size: int | None = option(None, "Rows in each step.", metavar="N")
    learning_rate: float | None = option(None, "The schedule's highest rate.")
    weight_decay: float | None = option(None, "Shrinks weights at each step, as in AdamW.")
    l1: float | None = option(None, "The L1 penalty on weights.")
    l2: float | None = option(None, "The L2 penalty on weights.")
    class_weight: Sequence[str] | Mapping[Any, float] = option(
        (), "CLASS=WEIGHT, or balanced.", metavar="CLASS=WEIGHT", type=Sequence[str]
    )
    patience: int | None = option(
        None, "Stop after this many epochs without a lower validation loss.", metavar="EPOCHS"
    )
    goal: float | None = option(None, "Stop at this training loss (on scaled targets).")
    max_seconds: float | None = option(None, "Stop training after this long.")
    restarts: int = option(1, "Start this many times and keep the best.", metavar="N")
    threads: int | None = option(None, "Cores to use; all by default.", metavar="N")
    cluster: str | None = option(
        None, "Train on the workers of this Dask scheduler.", metavar="ADDRESS"
    )
