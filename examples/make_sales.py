"""Writes examples/sales.csv: three years of a made-up shop's daily sales, the same every time."""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(7)
dates = np.arange("2022-01-03", "2024-12-30", dtype="datetime64[D]")
days = np.arange(len(dates))

# Promotions are planned, and last three days.
promo = np.convolve(rng.random(len(days)) < 0.04, np.ones(3))[: len(days)] > 0
weekday = np.array([0.85, 0.8, 0.85, 0.95, 1.2, 1.45, 0.9])[days % 7]
summer = 1 + 0.2 * np.sin(2 * np.pi * (days - 90) / 365.25)
level = 120 * np.exp(0.0002 * days + rng.normal(0, 0.004, len(days)).cumsum())
units = rng.poisson(level * weekday * summer * np.where(promo, 1.35, 1))

lines = [
    f"{date},{sold},{on:d}" for date, sold, on in zip(dates, units, promo.tolist(), strict=True)
]
Path(__file__).with_name("sales.csv").write_text("\n".join(["date,units,promo", *lines, ""]))
