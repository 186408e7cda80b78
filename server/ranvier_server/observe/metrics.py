"""A snapshot as Prometheus text. Labels come from the model files, never from a caller."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric

from ranvier_server.observe.drift import MIN_ROWS, stability_index
from ranvier_server.observe.stats import ROWS_EDGES, SECONDS_EDGES, Snapshot

_VERSION = ("model", "version")
_COLUMN = (*_VERSION, "column")
_COUNTERS = {
    "calls": ("Prediction requests, by gRPC status.", (*_VERSION, "code")),
    "errors": ("Errors sent on any route, with or without a model.", ("code",)),
    "shadow_calls": ("Calls copied to this shadow version.", (*_VERSION, "outcome")),
    "shadow_rows": ("Rows compared with this shadow version.", _VERSION),
    "shadow_disagreements": ("Rows on which it disagreed with the reply.", _VERSION),
    "shadow_difference": ("Sum over rows of the largest absolute difference.", _VERSION),
    "worker_deaths": ("Workers that ended unasked.", ()),
    "cpu_seconds": ("Processor time of all workers.", ()),
}
_GAUGES = {
    "workers": ("Workers that answered this scrape.", ()),
    "model_ready": ("Workers that have this version loaded.", _VERSION),
    "model_problem": ("Workers on which this version is broken or held back.", _VERSION),
    "model_label": ("Workers on which this version has the label.", (*_VERSION, "label")),
    "queue_rows": ("Rows that wait to be run.", _VERSION),
    "queue_bytes": ("Size of the calls under way.", _VERSION),
    "drift_sample_rows": ("Recent rows behind the column's drift figures.", _COLUMN),
    "column_drift": ("Population stability index against the training table.", _COLUMN),
    "column_blank_ratio": ("Share of blanks in recent rows.", _COLUMN),
    "column_unseen_ratio": ("Share of unseen categories in recent rows.", _COLUMN),
}
_HISTOGRAMS = {
    "latency": ("call_seconds", "From arrival to the encoded reply, if OK.", SECONDS_EDGES),
    "queue": ("queue_seconds", "Time that a call waited to be run.", SECONDS_EDGES),
    "batch_rows": ("batch_rows", "Rows in each run.", ROWS_EDGES),
}

Sample = tuple[str, list[str], float]


class _Collector:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Any] = {
            name: kind(f"ranvier_{name}", text, labels=labels)
            for kind, table in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES))
            for name, (text, labels) in table.items()
        }
        for name, labels, value in _samples(self._snapshot):
            families[name].add_metric(labels, value)
        yield from families.values()
        for key, (name, text, edges) in _HISTOGRAMS.items():
            family = HistogramMetricFamily(f"ranvier_{name}", text, labels=_VERSION)
            bounds = [*map(str, edges), "+Inf"]
            for labels, stats in _by_version(self._snapshot["counters"]["versions"]):
                buckets = list(zip(bounds, accumulate(stats[key]["counts"]), strict=True))
                family.add_metric(labels, buckets, stats[key]["total"])
            yield family


def _by_version(entries: Snapshot) -> Iterator[tuple[list[str], Snapshot]]:
    return ((key.split("/"), entry) for key, entry in entries.items())


def _samples(snapshot: Snapshot) -> Iterator[Sample]:
    counters = snapshot["counters"]
    yield "workers", [], snapshot["workers"]
    yield "worker_deaths", [], counters.get("worker_deaths", 0)
    yield "cpu_seconds", [], counters["cpu_seconds"]
    yield from (("errors", [code], count) for code, count in counters["errors"].items())
    for labels, stats in _by_version(counters["versions"]):
        for code, count in stats["calls"].items():
            yield "calls", [*labels, code], count
        for name, amount in stats["shadow"].items():
            if f"shadow_{name}" in _COUNTERS:
                yield f"shadow_{name}", labels, amount
            else:
                yield "shadow_calls", [*labels, name], amount
    for labels, state in _by_version(snapshot["states"]):
        for name in ("model_ready", "model_problem", "queue_rows", "queue_bytes"):
            yield name, labels, state.get(name, 0)
        for label, workers in state["labels"].items():
            yield "model_label", [*labels, label], workers
        # Workers differ for a moment while a file is replaced; the newest bins cannot be told.
        for column, counts in next(iter(state.get("drift", {}).values()), {}).items():
            yield from _drift_samples([*labels, column], counts)


def _drift_samples(labels: list[str], counts: Snapshot) -> Iterator[Sample]:
    rows = counts["rows"]
    yield "drift_sample_rows", labels, rows
    if rows:
        yield "column_blank_ratio", labels, counts["blank"] / rows
    if rows and "unseen" in counts:
        yield "column_unseen_ratio", labels, counts["unseen"] / rows
    if sum(counts.get("seen", ())) >= MIN_ROWS and any(counts["trained"]):
        yield "column_drift", labels, stability_index(counts["seen"], counts["trained"])


def render(snapshot: Snapshot) -> bytes:
    return generate_latest(_Collector(snapshot))
