"""A table whose names and labels would do harm if anything read them as more than text."""

import numpy as np

SCRIPT = "</title></style></svg><script>alert(1)</script>"
MATH = r"$\frac{a$ {{7*7}} %s"
LONG = "a_very_long_name_" * 20
SHELL = 'it\'s "$(touch hit)" `touch hit` !! \\'
LABELS = ["<img src=x onerror=alert(1)>", r"$\oops{$", "東京都", "مرحبا", "_hidden", "' onclick='x"]


def hostile_table(rows=400, seed=0, shift=0.0):
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.normal(size=(4, rows))
    kind, labels = rng.choice(6, rows, p=[0.5, *[0.1] * 5] if shift else None), np.array(LABELS)
    return {
        SCRIPT: a + shift,
        MATH: b * 1e-6,
        "温度\u202e\x1b[31m\nend": 1_700_000_400 + 30 * c,
        LONG: d,
        SHELL: labels[kind],
        "día": np.datetime64("2020-01-01") + np.arange(rows),
        "<b>amount": 5 * a + 3 * kind + d + rng.normal(size=rows),
        "<i>label": labels[(a + kind / 2 + 1).astype(int).clip(0, 5)],
    }


TASKS = {
    "approximation": {"target": ["<b>amount", MATH]},
    "classification": {"target": "<i>label", "drop": "<b>amount"},
    "anomaly": {"task": "anomaly"},
    "forecasting": {"target": "<b>amount", "time": "día", "horizon": 3, "lags": 8, "known": SHELL},
}
