"""Which layers a table's network has: the default recipe, a plain stack, or the user's own."""

import copy
import itertools
from collections.abc import Sequence

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.encoder import slots
from ranvier_proto.v1.manifest_pb2 import (
    TASK_ANOMALY,
    TASK_APPROXIMATION,
    TASK_CLASSIFICATION,
    Manifest,
)
from ranvier_trainer.layers.base import Layer
from ranvier_trainer.layers.bins import Bins
from ranvier_trainer.layers.components import PrincipalComponents
from ranvier_trainer.layers.containers import Chain
from ranvier_trainer.layers.dropout import Dropout
from ranvier_trainer.layers.encoding import Embedding, Encoding
from ranvier_trainer.layers.equilibrium import Equilibrium
from ranvier_trainer.layers.network import Network
from ranvier_trainer.layers.outputs import Bounding, Probabilistic
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.layers.reconstruction import Reconstruction
from ranvier_trainer.layers.scaling import Scaling, Unscaling
from ranvier_trainer.layers.trend import Trend
from ranvier_trainer.networks.choices import input_layers
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.tables import recipe

OUTPUTS = {
    TASK_APPROXIMATION: "prediction",
    TASK_CLASSIFICATION: "probabilities",
    TASK_ANOMALY: "anomaly_score",
}
# A learned embedding cannot be rebuilt, so the auto-associative network keeps to one-hot.
MAX_ANOMALY_CATEGORIES = 1000


def is_spelled_out(options: TrainOptions) -> bool:
    return bool(options.layers or options.hidden or options.components or options.feedback)


def output_count(manifest: Manifest) -> int:
    if manifest.task != TASK_CLASSIFICATION:
        return len(manifest.targets)
    classes = len(manifest.targets[0].categories)
    return 1 if classes == 2 else classes


def design(manifest: Manifest, options: TrainOptions, rows: int) -> Network:
    """The network before it has seen any data. Its body is the pattern for each member."""
    if options.layers:
        return _from_layers(manifest, copy.deepcopy(list(options.layers)))
    effort, outputs = recipe.EFFORTS[options.effort], output_count(manifest)
    plain = is_spelled_out(options) or manifest.task == TASK_ANOMALY
    front, encoding = _front(manifest, options.scaling, "standard" if plain else "robust")
    usual = recipe.hidden_sizes(effort, rows, outputs)
    sizes = options.hidden or [options.width or usual[0]] * (options.depth or len(usual))
    if manifest.task == TASK_ANOMALY:
        outputs = encoding.width
        if options.components:
            raise RanvierError("principal components do not apply to anomaly detection")
        if options.width or options.depth:
            raise RanvierError(
                "an anomaly detector's layers differ in size; give them with `hidden`"
            )
        sizes = options.hidden or recipe.bottleneck(effort, outputs)
    layers: list[Layer] = [PrincipalComponents(options.components)] if options.components else []
    for size in filter(None, sizes):
        activation = options.activation or ("tanh" if plain else "relu")
        layers.append((Equilibrium if options.feedback else Perceptron)(size, activation))
        layers += [Dropout(options.dropout)] if options.dropout else []
    layers.append(Perceptron(outputs, gain=1 if plain else 0))
    back: list[Layer] = [Probabilistic()] if manifest.task == TASK_CLASSIFICATION else []
    network = _assemble(manifest, front, encoding, layers, back)
    if not plain:
        numbers = len(encoding.numbers)
        network.expansion = Bins(numbers)
        network.shortcut = Trend() if manifest.task == TASK_APPROXIMATION and numbers else None
    return network


def _from_layers(manifest: Manifest, layers: list[Layer]) -> Network:
    if strays := [each for each in layers if not isinstance(each, Layer)]:
        raise RanvierError(f"`layers` takes objects from `ranvier.layers`, not {strays[0]!r}")
    layers = [each for each in layers if not isinstance(each, Encoding | Embedding)]
    first = layers[0] if layers else None
    scaling = first.method if isinstance(first, Scaling) else "none"
    if isinstance(scaling, list):
        scaling = by_name(scaling, [slot.column.name for slot in slots(manifest.inputs)])
    front, encoding = _front(manifest, scaling, "standard")
    layers = layers[isinstance(first, Scaling) :]
    back = _leading(layers[::-1], Unscaling, Bounding, Probabilistic)[::-1]
    allowed: dict[int, tuple[list[list[type]], str]] = {
        TASK_APPROXIMATION: (
            [[], [Unscaling], [Bounding], [Unscaling, Bounding]],
            "Unscaling, then Bounding (both optional)",
        ),
        TASK_CLASSIFICATION: ([[Probabilistic]], "Probabilistic"),
        TASK_ANOMALY: ([[]], "the layer that rebuilds the input"),
    }
    endings, in_words = allowed[manifest.task]
    if [type(each) for each in back] not in endings:
        raise RanvierError(f"for this task the stack must end with {in_words}")
    return _assemble(manifest, front, encoding, layers[: len(layers) - len(back)], back)


def by_name(values: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    if len(values) != len(names):
        raise RanvierError(f"{len(values)} scaling methods were given for {len(names)} columns")
    return dict(zip(names, values, strict=True))


def _front(manifest: Manifest, scaling: object, default: str) -> tuple[list[Layer], Encoding]:
    front = input_layers(slots(manifest.inputs), scaling, default)
    encoding = next(layer for layer in front if isinstance(layer, Encoding))
    if manifest.task == TASK_ANOMALY:
        encoding.max_one_hot = MAX_ANOMALY_CATEGORIES
        encoding.categories = [min(count, MAX_ANOMALY_CATEGORIES) for count in encoding.categories]
    return front, encoding


def _assemble(
    manifest: Manifest,
    front: list[Layer],
    encoding: Encoding,
    middle: list[Layer],
    back: list[Layer],
) -> Network:
    if encoding.embedded:
        middle = [Embedding([encoding.categories[column] for column in encoding.embedded]), *middle]
    fixed = _leading(middle, PrincipalComponents, Bins)
    body: Layer = Chain(middle[len(fixed) :])
    if not body.parameters():
        raise RanvierError("the stack has nothing to train; add a Perceptron")
    if manifest.task == TASK_ANOMALY:
        body = Reconstruction(body)
    return Network(Chain(front + fixed), body, Chain(back), OUTPUTS[manifest.task])


def _leading(layers: list[Layer], *kinds: type) -> list[Layer]:
    return list(itertools.takewhile(lambda layer: isinstance(layer, kinds), layers))
