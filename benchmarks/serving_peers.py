"""Calls a second and latency, side by side. The servers take turns, round after round."""

import asyncio
import gc
import statistics
import time
from functools import partial

import numpy as np
import tritonclient.grpc.aio as triton

import ranvier
import serving_load as load
from serving_arrivals import latencies
from serving_models import rows_of
from serving_servers import ENGINES, SERVERS, all_started
from serving_setup import print_table

# Rows a call, connections, and calls in flight on each.
CASES = {"1 in flight": (1, 1, 1), "64 in flight": (1, 8, 8), "1,024 rows a call": (1024, 4, 1)}
STREAMS, STREAM_MESSAGES = 4, 500
RATES = (500, 1500, 3000, 10_000, 20_000)
CALLERS = 256
RATIOS = [("Ranvier", "MLServer"), ("Ranvier", "Triton"), ("Ranvier, fast", "Triton")]


def medians(measures, rounds):
    results = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {name: statistics.median_low(each[name] for each in results) for name in measures}


def peak_small(models, options):
    _peak(models.small, "small model", options)


def peak_default(models, options):
    _peak(models.default, "default effort", options)


def _peak(model, title, options):
    def line(case, cells, rates):
        ratios = [f"{rates[a] / rates[b]:.2f}" if b in rates else "" for a, b in RATIOS]
        return [case, *(cells.get(name, "") for name in SERVERS), *ratios]

    lines, (one, answer) = [], model.tensors(1)
    with all_started(SERVERS, model.file, one) as servers:
        for case, (rows, *flight) in CASES.items():
            asked = (*model.tensors(rows), *flight, options.seconds)
            measures = {name: partial(load.peak, s.grpc, *asked) for name, s in servers.items()}
            found = medians(measures, options.rounds)
            cells = {name: f"{m.rate:,.0f} ({m.p50:.2f}, {m.p99:.2f})" for name, m in found.items()}
            lines.append(line(case, cells, {name: each.rate for name, each in found.items()}))
        del servers["MLServer"]  # It answers only the first message of a stream.
        asked = ([one] * STREAM_MESSAGES, answer, STREAMS, options.seconds)
        measures = {name: partial(load.streamed, s.grpc, *asked) for name, s in servers.items()}
        rates = medians(measures, options.rounds)
        cells = {name: f"{rate:,.0f}" for name, rate in rates.items()}
        lines.append(line(f"messages on {STREAMS} streams", cells, rates))
    ratios = [f"{ours} / {peer}" for ours, peer in RATIOS]
    print_table([f"{title}: calls a second (p50, p99 in ms)", *SERVERS, *ratios], lines)


def fixed_rates(models, options):
    """A server is not given more than four fifths of its peak on one connection."""
    asked, lines = models.small.tensors(1), [[f"{rate:,}"] for rate in RATES]
    with all_started(SERVERS, models.small.file, asked[0]) as servers:
        for server in servers.values():
            most = 0.8 * load.peak(server.grpc, *asked, 1, 64, options.seconds / 2).rate
            for rate, line in zip(RATES, lines, strict=True):
                if rate > most:
                    line.append("too near its peak")
                    continue
                p50, p99 = latencies(server.grpc, *asked, rate, 2 * options.seconds)
                line.append(f"{p50:.2f}, {p99:.2f}")
    print_table(["random arrivals a second: p50, p99 in ms", *SERVERS], lines)


def callers(models, options):
    """Each task asks about a row of its own, again and again, and every answer is checked."""
    model = models.small
    columns = model.inputs(CALLERS)
    rows, packed = rows_of(columns), model.predictor.prepare(columns).input
    expected = model.predictor.run(packed)[0].ravel().tolist()

    async def with_ranvier(client, index):
        return (await client.predict(model.name, rows[index]))["y"][0]

    async def with_triton(client, index):
        tensor = triton.InferInput("input", [1, packed.shape[1]], "FP32")
        tensor.set_data_from_numpy(packed[index : index + 1])
        return (await client.infer(model.name, [tensor])).as_numpy("prediction")[0, 0]

    async def measure(connect, call, address):
        async def caller(index, end):
            while (began := time.perf_counter()) < end:
                assert abs(await call(client, index) - expected[index]) < 1e-4
                taken.append(time.perf_counter() - began)

        async with connect(address) as client:
            for seconds in (load.WARM_UP_SECONDS, options.seconds):
                taken, began = [], time.perf_counter()
                await asyncio.gather(*(caller(index, began + seconds) for index in range(CALLERS)))
            rate = len(taken) / (time.perf_counter() - began)
        return load.Measured(rate, *np.percentile(taken, [50, 99]) * 1000)

    gc.freeze()  # Neither client is to pay for collections of this program's own objects.
    pairs = {("AsyncClient", name): (ranvier.AsyncClient, with_ranvier) for name in ENGINES}
    for name in (*ENGINES, "Triton"):
        pairs["tritonclient, asyncio", name] = (triton.InferenceServerClient, with_triton)
    with all_started((*ENGINES, "Triton"), model.file, model.tensors(1)[0]) as servers:
        measures = {
            pair: lambda way=way, name=pair[1]: asyncio.run(measure(*way, servers[name].grpc))
            for pair, way in pairs.items()
        }
        found = medians(measures, options.rounds)
    peer = found["tritonclient, asyncio", "Triton"].rate
    print_table(
        [f"{CALLERS} one-row callers", "server", "calls a second", "p50, p99 in ms", "to Triton"],
        [
            [*pair, f"{m.rate:,.0f}", f"{m.p50:.1f}, {m.p99:.1f}", f"{m.rate / peer:.1f}"]
            for pair, m in found.items()
        ],
    )
