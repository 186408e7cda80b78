"""The default network's size and schedule, from the effort and the table's shape alone."""

import math
from dataclasses import dataclass

from ranvier_trainer.optimizers.problem import Plan


@dataclass(frozen=True)
class Effort:
    members: int
    depth: int
    # Neurons in each hidden layer, for a table of 4,000 rows.
    width: int
    # Ramps over all numeric columns together.
    ramps: int
    epochs: float
    # Small tables get more epochs, and huge ones fewer, to keep the steps within these.
    min_steps: int
    max_steps: int


EFFORTS = {
    "fast": Effort(
        members=1, depth=2, width=64, ramps=160, epochs=8, min_steps=200, max_steps=2000
    ),
    "default": Effort(
        members=2, depth=2, width=64, ramps=320, epochs=15, min_steps=300, max_steps=5000
    ),
    "best": Effort(
        members=8, depth=3, width=96, ramps=480, epochs=30, min_steps=800, max_steps=15000
    ),
}
# The last pass, over all rows: its length against the first, and how often it shows each new row.
REFIT_SHARE = 0.2
CATCH_UP = 2
# The share of the usual learning rate for a network that is already trained.
GENTLE_RATE = 0.3
_RATES = {"shampoo": (0.03, 0.2), "adamw": (0.005, 0.3)}


def width_for(effort: Effort, rows: int, outputs: int) -> int:
    growth = min(max(rows * math.sqrt(outputs) / 16_000, 1) ** 0.5, 2)
    return 16 * round(effort.width * growth / 16)


def bottleneck(inputs: int, effort: Effort) -> list[int]:
    """The hidden layers of an auto-associative network."""
    wide = min(max(2 * inputs, 16), 2 * effort.width)
    return [wide, min(max(round(inputs / 3), 1), wide // 4), wide]


def ramps_for(effort: Effort, rows: int, numbers: int) -> int:
    """For each numeric column."""
    return int(
        min(max(math.sqrt(rows) / 2, 4), max(effort.ramps / max(numbers, 1), 8 * (numbers <= 200)))
    )


def default_plan(effort: Effort, rows: int, optimizer: str | None) -> Plan:
    batch_size = 256 if rows < 50_000 else 512 if rows < 200_000 else 1024
    steps_per_epoch = math.ceil(rows / batch_size)
    steps = min(max(effort.epochs * steps_per_epoch, effort.min_steps), effort.max_steps)
    rate, decay = _RATES.get(optimizer or "shampoo", _RATES["adamw"])
    epochs = steps / steps_per_epoch
    return Plan(
        optimizer="shampoo",
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=rate,
        weight_decay=decay,
        patience=epochs / 4,
    )


def plain_plan(effort: Effort, rows: int) -> Plan:
    """For a stack that the user spelled out, which may be tiny and slow to find its way."""
    batch_size = 64 if rows < 5000 else 256
    steps_per_epoch = math.ceil(rows / batch_size)
    steps = min(
        max(3 * effort.epochs * steps_per_epoch, 10 * effort.min_steps), 4 * effort.max_steps
    )
    epochs = steps / steps_per_epoch
    return Plan(
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=0.01,
        weight_decay=0.01,
        patience=epochs / 3,
    )
