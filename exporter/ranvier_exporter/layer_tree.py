"""Layers to the manifest's layer tree and back, by their dataclass fields alone."""

import dataclasses
from collections.abc import Mapping

import ranvier_exporter.converters  # noqa: F401
from ranvier_exporter.graph import converter
from ranvier_proto.errors import RanvierError
from ranvier_proto.manifest import plain_values
from ranvier_proto.v1 import manifest_pb2
from ranvier_trainer.layers.base import Array, Layer, Parameter


def describe(layer: Layer, name: str = "") -> manifest_pb2.Layer:
    message = manifest_pb2.Layer(type=type(layer).__name__, name=name)
    for field, value in layer.parts():
        if isinstance(value, Layer):
            message.children.append(describe(value, field))
        elif not isinstance(value, Parameter) and not getattr(value, "shape", ()):
            message.settings[field] = value.item() if hasattr(value, "item") else value
    return message


def restore(message: manifest_pb2.Layer, arrays: Mapping[str, Array], path: str = "") -> Layer:
    """The layer that `describe` saw, with its arrays taken by path from `arrays`."""
    classes = {each.__name__: each for each in converter.registry}
    if message.type not in classes:
        raise RanvierError(f"it has a layer of unknown type {message.type!r}; upgrade Ranvier")
    fields = plain_values(message.settings)
    for child in message.children:
        inner = restore(child, arrays, f"{path}{child.name}.")
        field, in_list, _ = child.name.partition(".")
        fields[field] = [*fields.get(field, []), inner] if in_list else inner
    for each in dataclasses.fields(classes[message.type]):
        if (array := arrays.get(path + each.name)) is not None:
            fields[each.name] = Parameter(array) if each.type is Parameter else array.copy()
    layer: Layer = classes[message.type](**fields)
    return layer
