"""Series with a known structure, and a quick way to train on them."""

import numpy as np

import ranvier

WEEK = np.array([0.0, 2, 1, 3, 8, 12, -4])


def days(count, start="2021-01-04"):
    return np.datetime64(start) + np.arange(count)


def weekly(count=300, noise=0.5, seed=0):
    values = 50 + WEEK[np.arange(count) % 7] + np.random.default_rng(seed).normal(0, noise, count)
    return {"date": days(count), "y": values}


def rows(table, which):
    return {name: np.asarray(cells)[which] for name, cells in table.items()}


def joined(*tables):
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def train(table, **options):
    given = {"target": "y", "time": "date", "horizon": 7, "effort": "fast"} | options
    return ranvier.train(table, **given)


def backtest_of(model):
    return model.manifest.forecast.backtest.targets[0]


def said(model, text):
    return any(text in note for note in model.notes)
