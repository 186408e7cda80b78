"""Load from h2load (Debian's nghttp2-client), with the answers checked."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from serving_setup import wire

SERVICE = "inference.GRPCInferenceService"
WARM_UP_SECONDS = 0.2


class Measured(NamedTuple):
    rate: float
    # In milliseconds.
    p50: float
    p99: float


def peak(address, request, expected, connections, streams, seconds):
    """Calls a second, with this many in flight on each connection."""
    options = [f"-c{connections}", f"-m{streams}", _lasting(seconds + WARM_UP_SECONDS)]
    return _unary(address, request, expected, lambda *_: options)


def at_rate(address, request, expected, rate, seconds):
    """Calls arrive at random times, whether or not the earlier ones have been answered."""
    gaps = np.random.default_rng(0).exponential(
        1000 / rate, round(rate * (seconds + WARM_UP_SECONDS))
    )

    def options(folder, url):
        lines = (f"{milliseconds:.3f}\t{url}\n" for milliseconds in gaps.cumsum() - gaps[0])
        (script := folder / "arrivals").write_text("".join(lines))
        return ["-c1", "-m1024", f"--timing-script-file={script}"]

    return _unary(address, request, expected, options)


def streamed(address, requests, expected, streams, seconds):
    """Messages a second. Each stream carries `requests`, and is then opened anew."""
    api = wire.stubs(address)
    with api.channel:
        replies = list(api.ModelStreamInfer(iter(requests)))
    assert len(replies) == len(requests)
    for reply in replies:
        _check(reply.infer_response, expected)
    options = [f"-c{streams}", "-m1", _lasting(seconds)]
    _, received = _h2load(address, "ModelStreamInfer", requests, lambda *_: options)
    # A failed message is far shorter than an answer, so it would hardly count.
    return received / np.mean([5 + reply.ByteSize() for reply in replies]) / seconds


def _unary(address, request, expected, options):
    api = wire.stubs(address)
    with api.channel:
        _check(api.ModelInfer(request), expected)
        log, received = _h2load(address, "ModelInfer", [request], options)
        _check(reply := api.ModelInfer(request), expected)
    # h2load counts a gRPC error as a success, but an error has no body. A call that is under way
    # when the clock stops may have its body counted, and not itself.
    answers = received / (5 + reply.ByteSize())
    assert answers >= len(log), (address, answers, len(log))
    began, took = (log - [log[:, 0].min(), 0]).T / 1e6
    ended = began + took
    rate = np.count_nonzero(ended > WARM_UP_SECONDS) / (ended.max() - WARM_UP_SECONDS)
    return Measured(rate, *np.percentile(took[began > WARM_UP_SECONDS] * 1000, [50, 99]))


def _check(reply, expected):
    first = [output.name for output in reply.outputs].index("prediction")
    if reply.raw_output_contents:
        answered = np.frombuffer(reply.raw_output_contents[first], np.float32)
    else:
        answered = reply.outputs[first].contents.fp32_contents
    np.testing.assert_allclose(answered, expected.ravel(), atol=1e-4)


def _lasting(seconds):
    return f"-D{round(seconds * 1000)}ms"


def _h2load(address, method, requests, options):
    """Each call's start and duration in microseconds, and the bytes of all replies."""
    url = f"http://{address}/{SERVICE}/{method}"
    with tempfile.TemporaryDirectory() as name:
        body, log = Path(name, "body"), Path(name, "log")
        messages = [request.SerializeToString() for request in requests]
        body.write_bytes(b"".join(len(message).to_bytes(5) + message for message in messages))
        command = ["h2load", *options(Path(name), url), "-d", body, f"--log-file={log}"]
        command += ["-H", "content-type: application/grpc", "-H", "te: trailers", url]
        report = subprocess.check_output(command, text=True)
        calls = np.array(log.read_text().split(), float).reshape(-1, 3)[:, ::2]
    return calls, int(re.search(r"\((\d+)\) data", report)[1])
