"""Making probabilities and intervals mean what they say, on rows that a member never trained on."""

import numpy as np
from numpy.random import Generator

from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION
from ranvier_trainer.data.dataset import Dataset
from ranvier_trainer.fitting import fit
from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.containers import Chain, Members
from ranvier_trainer.layers.encoding import Encoding
from ranvier_trainer.layers.network import Network
from ranvier_trainer.layers.outputs import Probabilistic
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.layers.spread import Spread
from ranvier_trainer.losses import cross_entropy
from ranvier_trainer.metrics import conformal_quantile
from ranvier_trainer.optimizers.problem import Batch, Examples, Plan, Problem
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.tables.feed import Feed, in_chunks
from ranvier_trainer.tables.setup import sample_of
from ranvier_trainer.tables.splits import Splits

# How firmly the temperature is held near 1, in rows' worth of evidence.
_TEMPERATURE_PRIOR = 5.0
_WIDTH_NEURONS = 16
_WIDTH_STEPS = 300
_ROWS_FOR_EACH_FEATURE = 40


def calibrate(
    network: Network,
    data: Dataset,
    feed: Feed,
    members: list[Layer],
    splits: Splits,
    options: TrainOptions,
    rng: Generator,
) -> None:
    """Set the temperature, the interval or the anomaly threshold, as the task needs."""
    held_out = [validation for _, validation in splits.members]
    rows = np.concatenate(held_out)
    outputs = np.concatenate([feed.outputs(*pair) for pair in zip(members, held_out, strict=True)])
    if data.manifest.task == TASK_ANOMALY:
        level = 1 - options.contamination
        data.manifest.anomaly_threshold = float(conformal_quantile(outputs[:, 0], level))
    elif data.manifest.task == TASK_CLASSIFICATION:
        weights = None if feed.weights is None else feed.weights[rows]
        probabilistic = network.back.layers[-1]
        assert isinstance(probabilistic, Probabilistic)
        probabilistic.temperature = temperature(outputs, feed.targets[rows], weights)
    elif options.interval:
        spread = network.interval = Spread()

        def seen_by_spread(rows: Array, outputs: Array) -> tuple[Array, Array]:
            features = in_chunks(network.front, data.inputs[rows])
            return features, outputs + network.shortcut(features) if network.shortcut else outputs

        if network.expansion:
            encoding = network.front.layers[-1]
            assert isinstance(encoding, Encoding)
            spread.features = encoding.width - len(encoding.embedded)
            common = sample_of(splits.common, 4 * encoding.width, rng)
            fitted = feed.outputs(Members(members), common)
            independent = np.unique(rows if data.groups is None else data.groups[rows])
            if len(independent) >= _ROWS_FOR_EACH_FEATURE * (spread.features + 10):
                # Errors on training rows hide where the network has learned them by heart. These
                # rows are too many for the small network to learn by heart in turn.
                some = rng.permutation(len(common))[: len(rows) // 2]
                common = np.concatenate([common[some], rows])
                fitted = np.concatenate([fitted[some], outputs])
            learn_width(spread, *seen_by_spread(common, fitted), feed.targets[common] - fitted, rng)
        errors = feed.targets[rows] - outputs
        errors *= _ensemble_gain(
            [feed.outputs(each, splits.test[:2000]) for each in members], errors
        )
        _set_reach(spread, errors / spread.width(*seen_by_spread(rows, outputs)), options.interval)
    else:
        network.interval = None


def _ensemble_gain(outputs: list[Array], errors: Array) -> Array:
    """How much smaller the mean's errors are than a member's, from their outputs on new inputs.

    Its squared error is theirs less their variance (Krogh and Vedelsby, 1995): no target is needed.
    """
    share = np.var(outputs, axis=0).mean(axis=0) / (np.mean(errors**2, axis=0) + 1e-30)
    gain: Array = np.sqrt(1 - share.clip(max=0.25))
    return gain


def _set_reach(spread: Spread, scores: Array, level: float) -> None:
    """Split conformal prediction with normalised errors (Lei et al., 2018)."""
    # Centred on the median error, so that a skewed or quantile fit gets a lopsided interval.
    middle = np.median(scores, axis=0)
    reach = conformal_quantile(np.abs(scores - middle), level)
    spread.below = (reach - middle).clip(0).astype(np.float32)
    spread.above = (reach + middle).clip(0).astype(np.float32)


def temperature(scores: Array, classes: Array, weight: Array | None) -> float:
    """The divisor of the scores that gives the lowest log loss (Guo et al., 2017)."""

    def cost(candidate: float) -> float:
        losses, _ = cross_entropy(scores / candidate, classes)
        total = np.sum(losses if weight is None else losses * weight)
        return float(total + _TEMPERATURE_PRIOR * np.log(candidate) ** 2)

    coarse = min(np.geomspace(1 / 4, 4, 9).tolist(), key=cost)
    return float(min((coarse * np.geomspace(0.8, 1.25, 9)).tolist(), key=cost))


def learn_width(
    spread: Spread, features: Array, centre: Array, errors: Array, rng: Generator
) -> None:
    """Teach a small network the size of each row's error, relative to the typical one."""
    inputs = spread.inputs(features, centre)
    sizes = np.abs(errors) / (np.abs(errors).mean(axis=0) + 1e-12)
    spread.log_width = Chain(
        [Perceptron(_WIDTH_NEURONS, "relu"), Perceptron(sizes.shape[1], gain=0)]
    )
    spread.log_width.initialize(inputs[:1], rng)
    examples = Examples(np.arange(len(inputs)), lambda rows: Batch(inputs[rows], sizes[rows]))
    epochs = min(_WIDTH_STEPS * 256 / len(inputs), 20)
    plan = Plan(epochs=epochs, learning_rate=0.02, weight_decay=0.1)
    fit(Problem(spread.log_width, examples, _laplace, plan), None, rng)


def _laplace(log_width: Array, size: Array) -> tuple[Array, Array]:
    """Minus the log likelihood of an error's size. The floor keeps exact fits from diverging."""
    ratio = (size + 0.02) * np.exp(-log_width.clip(-10, 10))
    return log_width + ratio, 1 - ratio.clip(max=10)
