"""The default network's size and schedule, from the effort and the table's shape alone."""

import dataclasses
import math
from dataclasses import dataclass

from ranvier_trainer.optimizers.problem import Plan


@dataclass(frozen=True)
class Effort:
    members: int
    # Neurons in each of the two hidden layers. Large tables get up to twice as many.
    width: int
    # Ramps over all numeric columns together.
    ramps: int
    epochs: float
    # Small tables get more epochs, and huge ones fewer, to keep the steps within these.
    min_steps: int
    max_steps: int


EFFORTS = {
    "fast": Effort(members=1, width=64, ramps=160, epochs=7, min_steps=200, max_steps=2000),
    "default": Effort(members=2, width=64, ramps=400, epochs=16, min_steps=400, max_steps=6000),
    "best": Effort(members=6, width=96, ramps=500, epochs=22, min_steps=1000, max_steps=20000),
}
# The last pass, over all rows: its length against the first, and how often it shows each new row.
REFIT_SHARE = 0.3
CATCH_UP = 2
# The share of the usual learning rate for a network that is already trained.
GENTLE_RATE = 0.3
_MAX_SPARSITY = 0.3


def hidden_sizes(effort: Effort, rows: int, outputs: int) -> list[int]:
    growth = min(max(rows * math.sqrt(outputs) / 16_000, 1) ** 0.5, 2)
    return [16 * round(effort.width * growth / 16)] * 2


def bottleneck(effort: Effort, inputs: int) -> list[int]:
    """The hidden layers of an auto-associative network."""
    wide = min(max(2 * inputs, 16), 2 * effort.width)
    return [wide, min(max(round(inputs / 3), 1), wide // 4), wide]


def ramps_for(effort: Effort, rows: int, numbers: int) -> int:
    """For each numeric column: fewer in a short or wide table, and none in a very wide one."""
    fair_share = max(effort.ramps / max(numbers, 1), min(8, 4 * effort.ramps / max(numbers, 1)))
    return int(min(max(0.8 * math.sqrt(rows), 4), fair_share))


def default_plan(effort: Effort, rows: int, columns: int, optimizer: str | None) -> Plan:
    batch_size = 256 if rows < 50_000 else 512 if rows < 200_000 else 1024
    rate, decay = (0.03, 0.2) if optimizer in (None, "shampoo") else (0.005, 0.3)
    plan = _scheduled(effort, rows, batch_size, length=1)
    # The more columns there are, the more of them are likely to be noise.
    sparsity = min(max(0.1 * math.log(columns / 6), 0), _MAX_SPARSITY)
    return dataclasses.replace(
        plan, optimizer="shampoo", learning_rate=rate, weight_decay=decay, sparsity=sparsity
    )


def plain_plan(effort: Effort, rows: int) -> Plan:
    """For a stack that the user spelled out, which may be tiny and slow to find its way."""
    return _scheduled(effort, rows, 64 if rows < 5000 else 256, length=8)


def anomaly_plan(effort: Effort, rows: int) -> Plan:
    """Short and penalised: a network that trains on will learn to rebuild the anomalies too."""
    return dataclasses.replace(_scheduled(effort, rows, 64 if rows < 5000 else 256, 1), l2=0.001)


def _scheduled(effort: Effort, rows: int, batch_size: int, length: float) -> Plan:
    steps_per_epoch = math.ceil(rows / batch_size)
    steps = min(max(effort.epochs * steps_per_epoch, effort.min_steps), effort.max_steps)
    epochs = length * steps / steps_per_epoch
    return Plan(
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=0.01,
        weight_decay=0.01,
        patience=epochs / 4,
    )
