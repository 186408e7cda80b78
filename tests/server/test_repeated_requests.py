"""The short cut for repeated `ModelInfer` requests gives just what the full path gives."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from serving import Server, eventually
from tiny_models import pricer, put
from wire import failure, first_output, infer_request, stubs

ROWS = np.float32([[1, 0], [2, 1], [3, 2]])


@pytest.mark.parametrize(
    ("model", "arrays"),
    [
        ("pricer", {"input": ROWS}),
        ("pricer", {"input": ROWS.astype(np.float64)}),
        ("pricer", {"input": ROWS[:0]}),
        ("sorter", {"input": ROWS}),
        ("configured", {"x": np.int64([[2], [0]])}),
        ("BOOL", {"x": np.uint8([[0, 7]]).view(bool)}),
        ("FP16", {"x": np.float16([[np.inf, 1]])}),
        # A reply's length can hold the byte of a percent sign.
        ("UINT8", {"x": np.full((37, 2), ord("%"), np.uint8)}),
    ],
)
def test_a_repeat_gets_the_first_reply_with_its_own_id(api, model, arrays):
    request = infer_request(model, **arrays)
    request.parameters["unseen"].bool_param = True  # So that the first one takes the full path.
    first = api.ModelInfer(request)
    for request.id in ("", "%b é", "x" * 300):
        first.id = request.id
        assert api.ModelInfer(request) == first


def test_a_repeat_is_still_checked(api):
    for _ in range(2):
        api.ModelInfer(request := infer_request("pricer", input=ROWS))
    infinite = infer_request("pricer", input=ROWS - np.float32([0, np.inf]))
    assert "infinite" in failure(api.ModelInfer, infinite)[1]
    request.raw_input_contents[0] += bytes(4)
    assert "needs 24" in failure(api.ModelInfer, request)[1]
    request.raw_input_contents[:] = [ROWS.tobytes()] * 2
    assert "2 entries" in failure(api.ModelInfer, request)[1]


def test_concurrent_repeats_get_their_own_rows_and_follow_a_new_file(tmp_path, engine):
    def price(size):
        return first_output(api.ModelInfer(infer_request("pricer", input=ROWS[:1] * size)))[0, 0]

    with Server(file := put(tmp_path / "pricer.onnx", pricer()), "--engine", engine) as server:
        api, sizes = stubs(server.grpc), range(1, 200)
        alone = [price(size) for size in sizes]
        assert len(set(alone)) == len(sizes)
        with ThreadPoolExecutor(16) as pool:
            assert list(pool.map(price, sizes)) == alone
        put(file, pricer(factor=2))
        eventually(lambda: price(1) != alone[0])
