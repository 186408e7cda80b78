import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import ranvier
from ranvier.client import AsyncClient, Client
from serving import Server
from tiny_models import pricer, put, sorter


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    put(folder / "pricer.onnx", pricer())
    put(folder / "sorter.onnx", sorter())
    put(folder / "flagged.onnx", pricer(colours=("1", "true")))
    for version in (1, 2):
        put(folder / f"canaried/{version}/model.onnx", pricer(factor=version))
    policy = {"stable": 1, "canary": 2, "canary_percent": 50}
    put(folder / "canaried/policy.json", json.dumps(policy))
    days = pd.date_range("2024-01-01", periods=300)
    table = {"day": days, "y": np.arange(300.0) + np.arange(300) % 7}
    ranvier.train(table, target="y", time="day", horizon=2, lags=7, effort="fast").save(
        folder / "forecaster.onnx"
    )
    # It has seen no order of day and month, so a caller's column must show one.
    ranvier.train(table, target="y", task="regression", effort="fast").save(folder / "dated.onnx")
    return folder


@pytest.fixture(scope="package")
def server(folder):
    limits = "--max-rows", 5000, "--max-message-mib", 1
    with Server(folder, *limits, "--allow-load", "--accept-changes") as running:
        yield running


@pytest.fixture(scope="package")
def other(tmp_path_factory):
    """A replica with another `pricer`, whose queue is full at three rows."""
    file = put(tmp_path_factory.mktemp("other") / "pricer.onnx", pricer(factor=2))
    with Server(file, "--max-queue-rows", 3, "--max-wait-ms", 10) as running:
        yield running


def on_event_loop(address, calls, **options):
    async def call_all():
        async with AsyncClient(address, **options) as client:
            started = (client.predict(model, data, **dict(*more)) for model, data, *more in calls)
            return await asyncio.gather(*started, return_exceptions=True)

    return asyncio.run(call_all())


def on_threads(address, calls, **options):
    start = threading.Barrier(len(calls))

    def call(model, data, more=()):
        start.wait()
        return client.predict(model, data, **dict(more))

    options = {"connections": 1} | options
    with Client(address, **options) as client, ThreadPoolExecutor(len(calls)) as pool:
        futures = [pool.submit(call, *each) for each in calls]
        return [future.exception() or future.result() for future in futures]


@pytest.fixture(params=[on_event_loop, on_threads])
def together(request):
    """Makes calls, each (model, data[, options]), at once. Gives each one's answer or error."""
    return request.param
