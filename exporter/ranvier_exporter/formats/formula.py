"""`formula`: a small dense network's equations, as text that is also a Python function."""

from ranvier_exporter.formats.duties import as_comment, common_duties
from ranvier_exporter.formats.equations import Equations, layer_types
from ranvier_exporter.formats.source import Export, Source
from ranvier_proto.errors import RanvierError

MAX_PARAMETERS = 25_000
_EXACT = "Give text exactly as the equations spell it, and None for a blank."
_PREAMBLE = """
from math import exp, isnan, log, nan, sqrt, tanh


def logistic(z):
    return 0.5 + 0.5 * tanh(z / 2)


def predict(row):"""


def to_formula(source: Source, name: str) -> Export:
    _check(source)
    equations, inputs = Equations(source), []
    for position, slot in enumerate(source.slots, 1):
        cell = f"row[{slot.name!r}]"
        if slot.categories:
            codes = {text: code for code, text in enumerate(slot.column.categories)}
            cell = f"nan if {cell} is None else {codes!r}.get({cell}, -1)"
        inputs.append(f"x{position} = {cell}")
    results = {name: equations.at(output, at).text for name, output, at in source.results}
    if source.decision:
        results = {source.decision: _decision(source, list(results.values()))} | results
    duties = [_EXACT] if any(slot.categories for slot in source.slots) else []
    answer = ["return {", *(f"    {name!r}: {text}," for name, text in results.items()), "}"]
    lines = [
        # A first line that held a column's name could pass for a declaration of the encoding.
        "# The equations of a model exported by Ranvier. They are also Python.",
        "# The caller must still do this:",
        *(f"# {line}" for line in as_comment(duties + common_duties(source))),
        _PREAMBLE,
        *(line and f"    {line}" for line in [*inputs, *equations.lines, "", *answer]),
    ]
    return Export({"": "".join(f"{line}\n" for line in lines).encode()}, duties)


def _check(source: Source) -> None:
    manifest = source.manifest
    if manifest.HasField("forecast"):
        raise RanvierError("a forecaster has no formula; export it to c or onnx-named")
    if "Embedding" in dict(layer_types(manifest.network)).values():
        widest = max(source.slots, key=lambda slot: slot.categories)
        raise RanvierError(
            f"column {widest.name!r} has {widest.categories:,} categories, which are looked up in "
            "a table and not computed; train without it, or export to c"
        )
    if (count := manifest.training.parameters) > MAX_PARAMETERS:
        raise RanvierError(
            f"a formula takes {MAX_PARAMETERS:,} parameters at most, and this network has "
            f"{count:,}; train a small one, such as with `--hidden 4`, or export to c"
        )


def _decision(source: Source, values: list[str]) -> str:
    manifest = source.manifest
    if not source.classes:
        return f"{values[0]} > {manifest.anomaly_threshold}"
    if threshold := manifest.decision_threshold:
        return f"{source.classes[1]!r} if {values[1]} >= {threshold} else {source.classes[0]!r}"
    pairs = (f"({value}, {label!r})" for value, label in zip(values, source.classes, strict=True))
    return f"max({', '.join(pairs)}, key=lambda pair: pair[0])[1]"
