"""Error and CPU time on ten public tables, beside scikit-learn's MLP, XGBoost and CatBoost.

make bench-tables                      the ten tables
make bench-tables ARGS=--literature    20 splits each of the power plant and concrete
make bench-tables ARGS=--others        tables that had no part in choosing the defaults
"""

import argparse
import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier, XGBRegressor

from ranvier import train

DATA = Path(os.environ.get("RANVIER_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
NUMBER, CLASS = "approximation", "classification"


def public(file, target, task, drop=(), **reading):
    def load():
        table = pd.read_csv(DATA / file, **reading).rename(columns=str).drop(columns=list(drop))
        return table.dropna(subset=target), target, task

    return load


def bundled(load, task):
    return lambda: (load(as_frame=True).frame, "target", task)


TABLES = {
    "ccpp": public("ccpp.csv", "EP", NUMBER),
    "concrete": public("concrete.csv", "strength", NUMBER),
    "airfoil": public("airfoil_self_noise.csv", "scaled_sound_pressure_level", NUMBER, sep=";"),
    "california": public("california_housing.csv", "median_house_value", NUMBER),
    "breast_cancer": public("breast_cancer.csv", "diagnose", CLASS, sep=";"),
    "bank": public("bank.csv", "y", CLASS, sep=";"),
    "phoneme": public("phoneme.csv", "5", CLASS, header=None),
    "letter": public("letter.csv", "letter", CLASS),
    "adult": public("adult.data", "target", CLASS, skipinitialspace=True),
    "mammography": public("mammography.csv", "6", CLASS, header=None, quotechar="'"),
}
OTHERS = {
    "auto-mpg": public("auto-mpg.data", "0", NUMBER, ["8"], sep=r"\s+", header=None, na_values="?"),
    "titanic": public("titanic.csv", "Survived", CLASS, ["PassengerId", "Name", "Ticket", "Cabin"]),
    "ETTh1 loads": public("ETTh1.csv", "OT", NUMBER, ["date"]),
    "Madrid weather": public("madridNO2forecasting.csv", "NO2", NUMBER, ["Date"]),
    "penguin mass": public("penguins.csv", "body_mass_g", NUMBER),
    "diabetes": bundled(datasets.load_diabetes, NUMBER),
    "digits": bundled(datasets.load_digits, CLASS),
    "diagnostic cancer": bundled(datasets.load_breast_cancer, CLASS),
}


def peer_for(name, task):
    if name == "XGBoost":
        return (XGBClassifier if task == CLASS else XGBRegressor)(n_jobs=1)
    if name == "CatBoost":
        kind = CatBoostClassifier if task == CLASS else CatBoostRegressor
        return kind(thread_count=1, verbose=False, allow_writing_files=False)
    if task == CLASS:
        return make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
    network = make_pipeline(StandardScaler(), MLPRegressor(random_state=0))
    return TransformedTargetRegressor(network, transformer=StandardScaler())


def run(name, table, target, task, fitted, tested):
    """The error on the `tested` rows, CPU seconds, and any interval coverage."""
    classes, y = np.unique(table[target].astype(str), return_inverse=True)
    y, covered = y if task == CLASS else table[target].to_numpy(), None
    if name in PEERS:
        inputs = table.drop(columns=target)
        inputs = inputs.fillna(inputs.iloc[fitted].median(numeric_only=True))
        x, peer = pd.get_dummies(inputs).to_numpy(float), peer_for(name, task)
        start = time.process_time()
        peer.fit(x[fitted], y[fitted])
        seconds = time.process_time() - start
        said = peer.predict_proba(x[tested]) if task == CLASS else peer.predict(x[tested])
    else:
        rows = table.iloc[fitted]
        start = time.process_time()
        model = train(rows, target, task=task, effort=name, threads=1)
        seconds = time.process_time() - start
        results = model.predict(table.iloc[tested])
        if task == CLASS:
            said = np.column_stack([results[f"{target}_proba_{label}"] for label in classes])
        else:
            said = results[target]
            inside = (results[f"{target}_lower"] <= y[tested]) & (
                y[tested] <= results[f"{target}_upper"]
            )
            covered = (
                inside.mean(),
                min(part.mean() for part in np.array_split(inside[said.argsort()], 5)),
            )
    return (
        (log_loss if task == CLASS else root_mean_squared_error)(y[tested], said),
        seconds,
        covered,
    )


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def compare(tables, names):
    row("table", *names)
    row(*["---"] * (len(names) + 1))
    errors, seconds, coverage = {name: [] for name in names}, dict.fromkeys(names, 0.0), []
    for title, load in tables.items():
        table, target, task = load()
        halves = np.split(np.random.RandomState(0).permutation(len(table)), [int(0.8 * len(table))])
        for name in names:
            error, spent, covered = run(name, table, target, task, *halves)
            errors[name].append(error)
            seconds[name] += spent
            if covered and len(table) >= 5000:
                coverage.append(f"{title}, {name}: {covered[0]:.1%}; lowest fifth {covered[1]:.1%}")
        row(title, *(f"{errors[name][-1]:.{4 + (errors[name][-1] > 1e4)}g}" for name in names))
    for peer in [name for name in names if name in PEERS]:
        ratios = (np.exp(np.log(np.divide(errors[name], errors[peer])).mean()) for name in names)
        row(f"error against {peer}", *(f"{ratio:.3f}" for ratio in ratios))
    row("CPU seconds", *(f"{seconds[name]:.1f}" for name in names))
    print("\nCoverage of 90% intervals", *coverage, sep="\n")


def literature(names):
    row("table", *names)
    row(*["---"] * (len(names) + 1))
    for title in ("ccpp", "concrete"):
        table, target, task = TABLES[title]()
        state, count = np.random.RandomState(1), len(table)
        splits = [
            np.split(state.choice(count, count, replace=False), [round(0.9 * count)])
            for _ in range(20)
        ]
        means = (
            np.mean([run(name, table, target, task, *each)[0] for each in splits]) for name in names
        )
        row(title, *(f"{mean:.3f}" for mean in means))


PEERS = ["MLP", "XGBoost", "CatBoost"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--literature", action="store_true")
    parser.add_argument("--others", action="store_true")
    parser.add_argument("--only", nargs="+", help="peers and efforts to run")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        if arguments.literature:
            literature(arguments.only or ["XGBoost", "best"])
        else:
            compare(
                OTHERS if arguments.others else TABLES,
                arguments.only or [*PEERS, "fast", "default", "best"],
            )
