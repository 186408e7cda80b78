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
    lasting = seconds + WARM_UP_SECONDS
    api = wire.stubs(address)
    with api.channel:
        check(api.ModelInfer(request), expected)
        log, received = _h2load(address, "ModelInfer", [request], connections, streams, lasting)
        check(reply := api.ModelInfer(request), expected)
    # h2load counts a gRPC error as a success, but an error has no body. A call that is under way
    # when the clock stops may have its body counted, and not itself.
    answers = received / (5 + reply.ByteSize())
    assert answers >= len(log), (address, answers, len(log))
    began, took = (log - [log[:, 0].min(), 0]).T / 1e6
    ended = began + took
    rate = np.count_nonzero(ended > WARM_UP_SECONDS) / (ended.max() - WARM_UP_SECONDS)
    return Measured(rate, *np.percentile(took[began > WARM_UP_SECONDS] * 1000, [50, 99]))


def streamed(address, requests, expected, streams, seconds):
    """Messages a second. Each stream carries `requests`, and is then opened anew."""
    api = wire.stubs(address)
    with api.channel:
        replies = list(api.ModelStreamInfer(iter(requests)))
    assert len(replies) == len(requests)
    for reply in replies:
        check(reply.infer_response, expected)
    _, received = _h2load(address, "ModelStreamInfer", requests, streams, 1, seconds)
    # A failed message is far shorter than an answer, so it would hardly count.
    return received / np.mean([5 + reply.ByteSize() for reply in replies]) / seconds


def check(reply, expected):
    first = [output.name for output in reply.outputs].index("prediction")
    if reply.raw_output_contents:
        answered = np.frombuffer(reply.raw_output_contents[first], np.float32)
    else:
        answered = reply.outputs[first].contents.fp32_contents
    np.testing.assert_allclose(answered, expected.ravel(), atol=1e-4)


def framed(request):
    return request.ByteSize().to_bytes(5) + request.SerializeToString()


def _h2load(address, method, requests, connections, streams, seconds):
    """Each call's start and duration in microseconds, and the bytes of all replies."""
    url = f"http://{address}/{SERVICE}/{method}"
    with tempfile.TemporaryDirectory() as name:
        body, log = Path(name, "body"), Path(name, "log")
        body.write_bytes(b"".join(map(framed, requests)))
        command = ["h2load", f"-c{connections}", f"-m{streams}", f"-D{round(seconds * 1000)}ms"]
        command += ["-d", body, f"--log-file={log}"]
        command += ["-H", "content-type: application/grpc", "-H", "te: trailers", url]
        report = subprocess.check_output(command, text=True)
        calls = np.array(log.read_text().split(), float).reshape(-1, 3)[:, ::2]
    return calls, int(re.search(r"\((\d+)\) data", report)[1])
