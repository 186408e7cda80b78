"""A report's numbers as one HTML page, which runs no script and fetches nothing."""

from typing import Any

import jinja2
from markupsafe import Markup

from ranvier.model import Model
from ranvier.report import wording
from ranvier.report.cases import Numbers
from ranvier.report.charts import classes, inputs, numbers
from ranvier.report.charts.canvas import drawing
from ranvier.report.outline import boxes, column_rows
from ranvier_proto import __version__
from ranvier_proto.manifest import plain_values
from ranvier_proto.runtime.results import result_names
from ranvier_trainer.layers.containers import Chain

_FILTERS = "counted", "exact", "figure", "listed", "metric_name", "number", "percent", "short"


def render(found: Numbers, model: Model, data_name: str) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ranvier.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        lstrip_blocks=True,
    )
    templates.filters |= {name: getattr(wording, name) for name in _FILTERS}
    manifest = model.manifest
    with drawing():
        return templates.get_template("page.html").render(
            found=found,
            manifest=manifest,
            model=model,
            data_name=data_name,
            held_out={(each.target, each.name): each.value for each in manifest.scores.metrics},
            layers=boxes(Chain(model.layers)),
            columns=column_rows(manifest),
            results=result_names(manifest),
            provenance=plain_values(manifest.provenance),
            version=__version__,
            draw={"classes": classes, "inputs": inputs, "numbers": numbers},
        )


def _shown(value: Any) -> Any:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return wording.visible(value) if is_text else value
