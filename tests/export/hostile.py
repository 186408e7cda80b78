"""Models whose column names, categories and labels would break careless generated code."""

import numpy as np

from tables import mixed_table

TEXTS = [
    '"; exit(3); //',
    "*/ #error comment /*",
    "trigraph ??/",
    "back\\slash\\",
    "<img src=x onerror=alert(1)>",
    "a'+__import__('sys').exit(3)+'b",
    "%s%n {{ 7*7 }} ${x}",
    "naïve 企鹅 🐧",
    "coding: rot13",
]
NAMES = ["input", "probabilities", "int", "NAN", "a b", "a-b", "9", "__proto__", "model/input"]
NAMES += ["network/Concat_1", "constructor", '" } input { name: "x', "bell\a \u202eevil"]
TARGET = "*/ \"class\" ??) 'é'"


def hostile_table(rows, seed):
    rng, mixed = np.random.default_rng(seed), mixed_table(rows, seed)
    table = {name: rng.normal(size=rows) for name in [*NAMES, *TEXTS[1:]]}
    table["input"], table["int"] = mixed["a"], np.where(mixed["b"] > 1.5, -200, mixed["b"])
    table[TEXTS[0]] = rng.choice(np.array(TEXTS, object), rows)
    table["Sex"] = rng.choice(np.array(["Male", "Female"], object), rows)
    chosen = (np.arange(rows) + 9 * (mixed["a"] > 0)) // 3 % len(TEXTS)
    return table | {TARGET: np.array(TEXTS, object)[np.where(mixed["a"] > 0, chosen, 1)]}


def new_hostile_rows():
    rows = hostile_table(24, seed=1)
    rows["Sex"][:7] = ["MALE", "female", "NA", "", None, "other", "?"]
    return {name: cells for name, cells in rows.items() if name != TARGET}
