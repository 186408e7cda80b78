"""A run's options, kept in the manifest so that a later run can repeat them."""

from collections.abc import Mapping
from typing import Any

from ranvier_proto.errors import RanvierError
from ranvier_proto.manifest import plain_values, task_name
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.layers.network import Network
from ranvier_trainer.options.training import SHAPING, TrainOptions

# These have their own place in the manifest, or do not change the model.
_NOT_RECORDED = {"threads", "cluster", "layers", "seed", "target", "task"}
# On a file that does not need them these would drop rows, and one that does will ask for them.
_NOT_INHERITED = {"skip_rows", "skip_footer", "units_row"}


def record_options(manifest: Manifest, options: TrainOptions) -> None:
    settings = {
        name: value for name, value in options.changed().items() if name not in _NOT_RECORDED
    }
    if options.layers:
        settings["layers"] = True
    manifest.provenance.seed = options.seed
    manifest.provenance.settings.Clear()
    manifest.provenance.settings.update(_for_json(settings))


def _for_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _for_json(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_for_json(item) for item in value]
    if isinstance(value, float) and abs(value) == float("inf"):
        return None
    return value.item() if hasattr(value, "item") else value


def inherited_options(
    manifest: Manifest, given: dict[str, Any], network: Network, resuming: bool
) -> dict[str, Any]:
    """The options that made an earlier model, overruled by those given now."""
    if resuming and (fixed := given.keys() & {*SHAPING, "layers", "members"}):
        raise RanvierError(f"a resumed model keeps its layers, so leave out `{min(fixed)}`")
    earlier: dict[str, Any] = plain_values(manifest.provenance.settings)
    earlier = {name: value for name, value in earlier.items() if name not in _NOT_INHERITED}
    if earlier.pop("layers", False) and not given.keys() & SHAPING:
        member = network.members[0]
        middle = getattr(getattr(member, "stack", member), "layers", [member])
        earlier["layers"] = [*network.front.layers, *middle, *network.back.layers]
    if given.get("layers"):
        earlier = {name: value for name, value in earlier.items() if name not in SHAPING}
    if given.keys() & {"hidden", "width", "depth"}:
        # Two ways to size the layers, of which the one given now counts.
        for name in ("width", "depth") if given.get("hidden") else ("hidden",):
            earlier.pop(name, None)
    targets = [target.name for target in manifest.targets]
    return (
        earlier
        | {"seed": manifest.provenance.seed, "task": task_name(manifest), "target": targets}
        | given
    )
