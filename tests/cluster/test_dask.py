"""`--cluster`, on a real scheduler with two worker processes."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dask
import numpy as np
import pyarrow.parquet as pq
import pytest

import ranvier
from dask_cluster import DaskCluster
from ranvier import RanvierError
from ranvier_trainer.workers import pool_for, results_of, using_cluster
from serving import RANVIER, eventually, program
from tables import PENGUINS, command, mixed_table


def tasks_done(cluster):
    return cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)


def parcels(cluster):
    held = cluster.client.run(lambda dask_worker: [n for n in dask_worker.plugins if "/" in n])
    return [name for names in held.values() for name in names]


def bytes_received(cluster):
    """By each worker, as its TCP connections count them, whatever Dask used them for."""

    def start_counting():
        from distributed.comm import tcp

        if not hasattr(tcp, "received"):
            tcp.received, unpack = [], tcp.from_frames

            def counted(frames, **options):
                tcp.received.append(sum(memoryview(frame).nbytes for frame in frames))
                return unpack(frames, **options)

            tcp.from_frames = counted
        return sum(tcp.received)

    return cluster.client.run(start_counting)


SERIES = {"y": np.sin(np.arange(200) / 2) + np.random.default_rng(0).normal(0, 0.2, 200)}


@pytest.mark.parametrize(
    ("table", "options"),
    [(mixed_table(600), {"drop": "label", "restarts": 2}), (SERIES, {"horizon": 2, "lags": 8})],
    ids=["table", "series"],
)
def test_members_come_out_as_they_do_locally(cluster, table, options):
    train = partial(ranvier.train, table, "y", effort="fast", members=2, seed=5, **options)
    before = tasks_done(cluster)
    assert train(cluster=cluster.address).content == train().content
    assert all(count > before[worker] for worker, count in tasks_done(cluster).items())


def test_tuning_comes_out_as_it_does_locally(cluster):
    # Too small a network by default, so that a trial wins.
    options = {"drop": "label", "effort": "fast", "epochs": 3, "trials": 5, "folds": 2}
    tune = partial(ranvier.tune, mixed_table(500), "y", parallel=2, **options)
    there, here = tune(cluster=cluster.address), tune(threads=1)
    assert there.content == here.content and there.notes == here.notes
    assert any(note.startswith("chose trial") for note in there.notes)


@pytest.mark.parametrize("call", ["train", "tune"])
def test_the_data_goes_to_each_worker_once(cluster, call):
    """However many members, stages or trials use it."""
    rng = np.random.default_rng(0)
    table = {f"x{index}": rng.normal(size=3000) for index in range(100)}
    table["y"] = table["x0"] + rng.normal(size=3000)

    def received(**options):
        before = bytes_received(cluster)
        getattr(ranvier, call)(table, "y", cluster=cluster.address, effort="fast", **options)
        return np.array([count - before[w] for w, count in bytes_received(cluster).items()])

    if call == "train":
        few, many = received(members=1, width=4, refit=False), received(members=3, width=4)
    else:
        fixed = {"hidden": 2, "epochs": 1, "learning_rate": 1e-9, "components": 2, "folds": 2}
        few, many = received(trials=1, **fixed), received(trials=10, **fixed)
    one_copy = 3000 * 100 * 4
    assert (few > one_copy).all() and (many - few < one_copy / 2).all(), (few, many)


def test_a_mistake_found_on_a_worker_is_one_message(cluster):
    with pytest.raises(RanvierError, match="diverged"):
        options = {"optimizer": "sgd", "learning_rate": 1e9, "cluster": cluster.address}
        ranvier.train(mixed_table(200), "y", hidden=4, activation="linear", **options)
    eventually(lambda: not parcels(cluster))


def test_a_killed_run_leaves_no_data_and_no_work_on_the_cluster(cluster):
    flags = ["--target", "species", "--epochs", "1000000", "--max-seconds", "600"]
    arguments = [RANVIER, "train", PENGUINS, *flags, "--out", os.devnull]
    executing = partial(cluster.client.run, lambda dask_worker: dask_worker.state.executing_count)
    with subprocess.Popen([*arguments, "--cluster", cluster.address]) as run:
        try:
            eventually(lambda: any(executing().values()))
            assert parcels(cluster)
        finally:
            run.kill()
    eventually(lambda: not parcels(cluster) and not any(executing().values()))


def test_a_killed_worker_loses_and_repeats_no_row(cluster, model, parts, tmp_path):
    folder, table = parts(8, 20_000)
    out = tmp_path / "results"

    def hang_while_writing():
        """The worker stops after the first rows of its next file, and says so."""
        from pyarrow.parquet import ParquetWriter

        write = ParquetWriter.write_table

        def hang(*arguments):
            write(*arguments)
            (tmp_path / "hanging").touch()
            time.sleep(600)

        ParquetWriter.write_table = hang
        return os.getpid()

    victim = min(tasks_done(cluster))
    pid = cluster.client.run(hang_while_writing, workers=[victim])[victim]
    with ThreadPoolExecutor(1) as threads:
        flags = ["--out", out, "--keep", "id", "--cluster", cluster.address]
        run = threads.submit(command, "predict", model, folder, *flags, timeout=120)
        try:
            eventually(lambda: (tmp_path / "hanging").exists() or run.done())
            assert list(tmp_path.glob(".*.part/.*.part")) and not out.exists()
        finally:
            cluster.kill_worker(pid)
            cluster.add_worker()
        assert run.result().returncode == 0, run.result().stderr
    assert sorted(out.iterdir()) == [out / f"part-{index}.parquet" for index in range(8)]
    results = pq.read_table(out)
    assert results["id"].to_pylist() == list(range(160_000))
    assert np.allclose(results["y"], ranvier.load(model).predict(table)["y"])
    cluster.client.wait_for_workers(2, timeout=60)


def test_one_table_comes_back_from_a_cluster(cluster, model, parts):
    folder, _ = parts(5, 30)
    there = command("predict", model, folder, "--cluster", cluster.address)
    assert (
        there.stdout == command("predict", model, folder).stdout and there.stdout.count("\n") == 151
    )


def test_tls_comes_from_dasks_configuration(tmp_path):
    """And a worker that joins late gets the data, and a lost scheduler is one message."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    subprocess.run(
        [program("openssl"), *request, "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    prefix = "DASK_DISTRIBUTED__COMM__"
    env = {f"{prefix}REQUIRE_ENCRYPTION": "True", f"{prefix}TLS__CA_FILE": str(certificate)}
    for role in "SCHEDULER", "WORKER", "CLIENT":
        env |= {
            f"{prefix}TLS__{role}__CERT": str(certificate),
            f"{prefix}TLS__{role}__KEY": str(key),
        }
    with (
        dask.config.set(_flat(dask.config.collect_env(env))),
        DaskCluster(tmp_path, workers=1, options=["--protocol", "tls"], env=env) as secure,
    ):
        assert secure.address.startswith("tls://")
        data = np.arange(100_000)
        with (
            pytest.raises(RanvierError, match="lost the Dask scheduler"),
            using_cluster(secure.address),
            pool_for(lambda item, check: time.sleep(item) or (os.getpid(), data.sum())) as pool,
        ):
            [(first, total)] = results_of(pool, [0])
            secure.kill_worker(first)
            secure.add_worker()
            assert results_of(pool, [0]) == [(secure.workers[0].pid, total)]
            waiting = pool.submit(600)
            secure.scheduler.kill()
            waiting.result(60)


def _flat(settings, prefix=""):
    if not isinstance(settings, dict):
        return {prefix[1:]: settings}
    return {
        k: v
        for name, inner in settings.items()
        for k, v in _flat(inner, f"{prefix}.{name}").items()
    }


def test_a_bad_address_is_one_message():
    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        unused.bind(("127.0.0.1", 0))
        own = f"127.0.0.1:{unused.getsockname()[1]}"
        for address in "", f"nonsense://{own}", own:
            with pytest.raises(RanvierError, match="scheduler"):
                ranvier.train(mixed_table(50), "y", cluster=address)
        done = command("train", PENGUINS, "--cluster", f"tls://{own}", timeout=40)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "TLS" in done.stderr


@pytest.mark.parametrize(
    ("package", "extra", "words"),
    [
        ("distributed", "cluster", ["train", "--cluster", "127.0.0.1:0"]),
        ("optuna", "tune", ["tune"]),
    ],
)
def test_a_missing_extra_is_one_message(package, extra, words, tmp_path):
    script = f"import sys; sys.modules[{package!r}] = None; from ranvier.cli import main; main()"
    arguments = [sys.executable, "-c", script, *words, PENGUINS, "--target", "species"]
    done = subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 2 and done.stderr.count("\n") == 1
    assert f"pip install 'ranvier[{extra}]'" in done.stderr
