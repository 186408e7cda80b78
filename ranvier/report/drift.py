"""How far each column has moved from the training table, by the measure that the server uses."""

import numpy as np
from scipy.special import chdtri

from ranvier.report.cases import Cases, Numbers
from ranvier.report.wording import exact
from ranvier_proto.v1.column_pb2 import Column
from ranvier_server.observe.drift import MIN_ROWS, count_column, stability_index
from ranvier_trainer.layers.base import Array

_SHIFTED, _MOVED = 0.1, 0.25
# An index counts only if chance alone would reach it less often than this.
_CHANCE = 1e-3


def drift(cases: Cases) -> list[Numbers]:
    """The inputs and the targets, the furthest moved first. Dates move on, and are left out."""
    manifest, values = cases.manifest, cases.inputs
    if cases.grid is not None and cases.origins is not None:
        scored = np.unique(cases.grid.ahead(cases.rows))
        values = cases.grid.values[scored[cases.grid.inside[scored] & ~cases.grid.absent[scored]]]
    pairs = [(c, values[:, at[0]]) for c, at in zip(manifest.inputs, cases.slots, strict=True)]
    if not cases.grid:
        pairs += zip(manifest.targets, cases.actual.T, strict=True)
    found = [_of_column(column, cells) for column, cells in pairs if not column.calendar]
    levels = "moved", "shifted", "steady", "too few rows"
    return sorted(found, key=lambda each: (levels.index(each["level"]), -(each["index"] or 0)))


def _of_column(column: Column, cells: Array) -> Numbers:
    counts, statistics = count_column(column, cells), column.statistics
    rows, blank = counts["rows"], counts["blank"]
    found = {
        "name": column.name,
        "index": None,
        "level": "too few rows",
        "blank": blank / rows,
        "blank_in_training": statistics.blanks / (statistics.blanks + statistics.count or 1),
        "unseen": counts.get("unseen", 0) / rows,
    }
    seen, trained = counts.get("seen", []), counts.get("trained", [])
    # A column that has gone blank has moved too, though its remaining values have not.
    indices = [_beyond_chance([blank, rows - blank], [statistics.blanks, statistics.count])]
    if sum(seen) >= MIN_ROWS and any(trained):
        indices.append(_beyond_chance(seen, trained))
        found |= {
            "index": stability_index(seen, trained),
            "bins": _bin_names(column, len(seen)),
            "shares": np.divide(seen, sum(seen)),
            "shares_in_training": np.divide(trained, sum(trained)),
        }
    if rows >= MIN_ROWS and (found["index"] is not None or max(indices) > _SHIFTED):
        worst = max(indices)
        found["level"] = "moved" if worst > _MOVED else "shifted" if worst > _SHIFTED else "steady"
    return found


def _beyond_chance(seen: list[float], trained: list[float]) -> float:
    """The index, or 0. Between samples of one source it follows a scaled chi-squared law."""
    if not any(trained):
        return 0.0
    index, scale = stability_index(seen, trained), 1 / sum(seen) + 1 / sum(trained)
    return index if index > scale * chdtri(max(len(seen) - 1, 1), _CHANCE) else 0.0


def _bin_names(column: Column, count: int) -> list[str]:
    if not column.categories:
        # With the fewest digits that tell them apart.
        for digits in range(3, 18):
            edges = [exact(edge, digits) for edge in column.statistics.edges]
            if len(set(edges)) == len(edges):
                break
        return [*(f"≤ {edge}" for edge in edges), f"> {edges[-1]}" if edges else "all"]
    commonest = np.argsort(-np.array(column.statistics.counts), kind="stable")[: count - 1]
    names = [column.categories[at] for at in commonest]
    if len(column.categories) > len(names):
        names[-1] = "(other)"
    return [*names, "(unseen)"]
