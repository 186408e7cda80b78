"""Shadow traffic: a copy of each answered call goes to another version, and only metrics tell."""

import asyncio
from collections.abc import Callable
from math import inf
from time import perf_counter
from typing import Any

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.predictor import Predictor
from ranvier_proto.runtime.results import chosen_classes
from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION
from ranvier_server.running.graph import Arrays
from ranvier_server.running.version import Version, Work

Decode = Callable[[Version], Work[Any]]

# Copies are skipped, not queued, once the shadow holds this much: about 60 small calls.
_MAX_HELD_BYTES = 2**20
_SHORT_BYTES = 8_192
# Numbers disagree beyond this share of the target's deviation, or of their size in a foreign model.
_TOLERANCE = 0.05


class Shadows:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def compare(
        self, shadow: Version, decode: Decode, size: int, answered: Version, outputs: Arrays
    ) -> None:
        """Returns at once."""
        try:
            if shadow.batcher.held_bytes > _MAX_HELD_BYTES:
                raise RanvierError
            held = shadow.batcher.admit(size)
        except RanvierError:
            shadow.stats.add_shadow(skipped=1)
            return
        task = asyncio.create_task(_compare(shadow, decode, held, answered, outputs))
        self._running.add(task)
        task.add_done_callback(self._running.discard)


async def _compare(
    shadow: Version, decode: Decode, held: int, answered: Version, outputs: Arrays
) -> None:
    try:
        short = held <= 3 * _SHORT_BYTES
        work = decode(shadow) if short else await asyncio.to_thread(decode, shadow)
        theirs = await shadow.batcher.submit(work.inputs, work.rows, perf_counter(), inf)
        sides = (answered.predictor, outputs[0], shadow.predictor, theirs[0])
        amounts = _differences(*sides) if short else await asyncio.to_thread(_differences, *sides)
        shadow.stats.add_shadow(compared=1, **amounts)
    except Exception:
        shadow.stats.add_shadow(failed=1)
    finally:
        shadow.batcher.held_bytes -= held


def _differences(
    ours: Predictor | None, reply: Any, theirs: Predictor | None, copy: Any
) -> dict[str, float]:
    """Compares the main outputs. Raises if they cannot be compared."""
    reply, copy = np.atleast_1d(reply, copy)
    if ours and theirs and ours.manifest.task == TASK_CLASSIFICATION:
        classes = [list(side.manifest.targets[0].categories) for side in (ours, theirs)]
        chosen = (
            chosen_classes(reply, ours.manifest.decision_threshold),
            chosen_classes(copy, theirs.manifest.decision_threshold),
        )
        differs = np.take(classes[0], chosen[0]) != np.take(classes[1], chosen[1])
        shared = [name for name in classes[0] if name in classes[1]]
        reply, copy = (
            side[:, [names.index(name) for name in shared]]
            for side, names in zip((reply, copy), classes, strict=True)
        )
    elif reply.shape != copy.shape:
        raise ValueError
    elif ours and theirs and ours.manifest.task == TASK_ANOMALY:
        flagged = reply > ours.manifest.anomaly_threshold
        differs = flagged != (copy > theirs.manifest.anomaly_threshold)
    elif ours:
        deviations = np.array([target.statistics.deviation for target in ours.manifest.targets])
        differs = abs(reply - copy) > _TOLERANCE * deviations
    elif reply.dtype.kind == "f":
        differs = ~np.isclose(copy, reply, rtol=_TOLERANCE, equal_nan=True)
    else:
        differs = reply != copy
    gaps = np.nan_to_num(abs(reply - copy), posinf=0) if reply.dtype.kind == "f" else differs
    return {
        "rows": len(differs),
        "disagreements": int(differs.any(axis=tuple(range(1, differs.ndim))).sum()),
        "difference": float(gaps.max(axis=tuple(range(1, gaps.ndim)), initial=0).sum()),
    }
