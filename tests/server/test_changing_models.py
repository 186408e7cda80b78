"""Files change while the server runs."""

import json
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from tritonclient.utils import InferenceServerException

from ranvier.client import CallError, Client
from serving import Server, eventually
from tiny_models import SECOND, identity, lookup, pricer, put, sorter, spinner
from wire import failure, infer_request, rows_request, stubs

ONE = {"size": 1, "colour": "red"}


class Served:
    """The one model of a test, in a folder that this module's server watches."""

    def __init__(self, server, folder, name):
        self.server, self.name, self.folder = server, name, folder / name
        self.client = Client(server.grpc)

    def put(self, version, content):
        return put(self.folder / str(version) / "model.onnx", content)

    def set_policy(self, **policy):
        put(self.folder / "policy.json", json.dumps(policy))

    def factor(self, version=None):
        """Which `pricer` answers, if any does."""
        try:
            return self.client.predict(self.name, ONE, version=version)["price"][0]
        except CallError:
            return None

    def reaches(self, factor, version=None):
        eventually(lambda: self.factor(version) == factor)

    def states(self):
        return {s.version: s for s in self.client.describe().versions if s.model == self.name}

    def reason(self, version):
        return eventually(lambda: getattr(self.states().get(str(version)), "reason", ""))


@pytest.fixture(scope="module")
def watching(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watched")
    with Server(folder) as server:
        assert server.request("GET", "/v2/health/ready")[0] == 503
        yield server, folder


@pytest.fixture
def model(watching, request):
    served = Served(*watching, request.node.name.replace("[", "-").rstrip("]"))
    yield served
    served.client.close()
    shutil.rmtree(served.folder, ignore_errors=True)


def test_no_call_fails_or_mixes_versions_while_they_change(model):
    model.put(1, pricer(1))
    model.reaches(1)
    api, done = stubs(model.server.grpc), threading.Event()

    def call():
        seen = set()
        while not done.is_set():
            reply = api.Predict(rows_request(model.name, ONE))
            seen.add((int(reply.version), reply.rows[0]["price"]))
        return seen

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call) for _ in range(2)]
        try:
            for version in range(2, 7):
                model.put(version, pricer(version))
                model.reaches(version)
        finally:
            done.set()
    seen = callers[0].result() | callers[1].result()
    assert len(seen) > 2
    assert all(version == price for version, price in seen)
    assert [version for version, state in model.states().items() if state.ready] == ["6"]


def test_a_call_ends_on_the_version_that_it_began_with(model):
    model.put(1, spinner())
    eventually(model.states)
    api = stubs(model.server.grpc)
    call = api.ModelInfer.future(infer_request(model.name, turns=np.int64([SECOND])))
    eventually(lambda: model.server.metric("queue_bytes", model=model.name))
    model.put(2, spinner())
    eventually(lambda: not model.states()["1"].ready)
    assert call.result().model_version == "1"


GOOD = pricer(2)
DAMAGE = {
    "half": GOOD[: len(GOOD) // 2],
    "empty": b"",
    "without_manifest": GOOD[: GOOD.index(b"\n\x10ranvier.manifest") - 3],
    "changed_weight": GOOD.replace(np.float32(100).tobytes(), np.float32(99).tobytes()),
    "nan_weight": pricer(float("nan")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_broken_file_never_goes_live_and_loads_once_repaired(model, damage):
    model.put(1, pricer(1))
    model.reaches(1)
    file = model.put(2, DAMAGE[damage])
    reason = model.reason(2)
    assert model.factor() == 1
    index = model.server.request("POST", "/v2/repository/index")[1]
    assert {"name": model.name, "version": "2", "state": "UNAVAILABLE", "reason": reason} in index
    assert model.server.metric("model_problem", model=model.name, version="2") == 1
    file.write_bytes(GOOD)
    model.reaches(2)


def test_a_broken_policy_or_file_leaves_what_was_serving(model):
    model.put(1, pricer(1))
    model.reaches(1)
    model.put(1, b"junk")
    assert "damaged" in model.reason(1)
    model.set_policy(stabel=1)
    eventually(lambda: "did you mean 'stable'" in model.reason(1))
    assert model.factor() == 1


def test_removing_the_latest_version_returns_to_the_one_before(model):
    model.put(1, pricer(1))
    model.put(2, pricer(2, ("red", "green", "blue")))
    model.reaches(2)
    shutil.rmtree(model.folder / "2")
    model.reaches(1)
    shutil.rmtree(model.folder)
    eventually(lambda: not model.states())


def test_versions_can_be_pinned_all_kept_and_labelled(model):
    model.set_policy(stable=1, labels={"next-up": 2})
    for version in (1, 2, 3, 10):
        model.put(version, pricer(version))
    model.reaches(10, "latest")
    assert [model.factor(v) for v in (None, "stable", "next-up", 3)] == [1, 1, 2, None]
    model.set_policy(keep="all")
    model.reaches(3, version=3)
    assert model.factor() == 10
    model.set_policy(keep=[1, 2])
    model.reaches(2)
    assert model.factor(10) is None


def test_inputs_never_change_meaning_by_themselves_even_after_a_restart(model):
    model.put(1, pricer(1))
    model.put(2, pricer(2, ("red", "green", "blue")))
    model.reaches(2)
    model.put(3, pricer(3, ("blue", "red", "green")))
    assert "categories of 'colour'" in model.reason(3)
    assert (model.factor(), model.factor(3)) == (2, 103)
    for options, version in (((), "2"), (("--accept-changes",), "3")):
        with Server(model.folder, *options) as restarted, Client(restarted.grpc) as client:
            assert client.predict(model.name, ONE).version == version
    model.put(2, pricer(7, ("green", "red", "blue")))
    assert "held back" in model.reason(2)
    assert model.factor() == 2


def test_a_foreign_model_whose_input_changes_is_held_back(model):
    model.put(1, identity())
    eventually(model.states)
    model.put(2, identity(shape=("batch", 3)))
    assert "[-1, 3]" in model.reason(2)
    assert "stable" in model.states()["1"].labels


def test_a_foreign_model_that_fails_the_trial_its_predecessor_passed_is_held_back(model):
    model.put(1, lookup())
    eventually(model.states)
    model.put(2, lookup(step=np.nan))
    assert "trial row" in model.reason(2)
    assert "stable" in model.states()["1"].labels


def test_a_canary_gets_its_share_of_calls_that_name_no_version(model):
    model.set_policy(stable=1, canary=2, canary_percent=25)
    model.put(1, pricer(1))
    model.put(2, pricer(2))
    model.reaches(2, "canary")
    model.reaches(1, "stable")
    api = stubs(model.server.grpc)

    def versions(version):
        requests = iter([rows_request(model.name, ONE, version=version)] * 1000)
        return Counter(reply.version for reply in api.PredictStream(requests))

    assert 170 < versions("")["2"] < 330  # Six standard deviations.
    assert versions("stable") == {"1": 1000}


def test_a_shadow_reports_disagreement_and_leaves_replies_alone(model):
    model.set_policy(stable=1, shadow=2)
    model.put(1, pricer(1))
    model.put(2, pricer(2))
    model.reaches(2, "shadow")
    model.reaches(1, "stable")
    answer = model.client.predict(model.name, {"size": [0, 0, 3], "colour": ["red"] * 3})
    assert (answer["price"].tolist(), answer.version) == ([0, 0, 3], "1")

    def metric(name, **labels):
        return model.server.metric(f"shadow_{name}_total", model=model.name, version="2", **labels)

    eventually(lambda: metric("rows") == 3)
    assert (metric("disagreements"), metric("difference")) == (1, 3)
    model.put(3, identity())
    model.set_policy(stable=1, shadow=3)
    eventually(lambda: "shadow" in getattr(model.states().get("3"), "labels", ()))
    assert model.factor() == 1
    eventually(lambda: model.server.metric("shadow_calls_total", version="3", outcome="failed"))


def test_a_classifiers_shadow_disagrees_where_it_picks_another_class(model):
    model.set_policy(stable=1, shadow=2)
    model.put(1, sorter())
    model.put(2, sorter(border=7))
    eventually(lambda: sum(state.ready for state in model.states().values()) == 2)
    model.client.predict(model.name, {"size": [1, 6, 9], "colour": ["red"] * 3})
    assert eventually(lambda: model.server.metric("shadow_rows_total", model=model.name)) == 3
    assert model.server.metric("shadow_disagreements_total", model=model.name) == 1


def test_a_kubernetes_symlink_swap_is_noticed(tmp_path):
    for version in (1, 2):
        put(tmp_path / f"..{version}" / "pricer.onnx", pricer(version))
    (tmp_path / "..data").symlink_to("..1")
    (tmp_path / "pricer.onnx").symlink_to("..data/pricer.onnx")
    with Server(tmp_path) as server:
        model = Served(server, tmp_path, "pricer")
        assert model.factor() == 1
        (tmp_path / "..new").symlink_to("..2")
        (tmp_path / "..new").replace(tmp_path / "..data")
        model.reaches(2)
        assert len(model.client.describe().versions) == 1


def test_load_and_unload_take_only_the_names_in_the_folder(tmp_path):
    outside = put(tmp_path / "outside.onnx", pricer())
    for name in ("first", "second"):
        put(tmp_path / "models" / f"{name}.onnx", pricer())
    with Server(tmp_path / "models", "--allow-load", "--only", "first") as server:
        for client in (
            tritonclient.grpc.InferenceServerClient(server.grpc),
            tritonclient.http.InferenceServerClient(server.http.removeprefix("http://")),
        ):
            with closing(client):
                assert not client.is_model_ready("second")
                client.load_model("second")
                assert client.is_model_ready("second")
                client.unload_model("second")
                for name in ("../outside", str(outside)):
                    with pytest.raises(InferenceServerException, match="there is no"):
                        client.load_model(name)
                with pytest.raises(InferenceServerException, match="no file and no config"):
                    client.load_model("second", config="{}", files={"file:1/model.onnx": pricer()})
        assert failure(stubs(server.grpc).Predict, rows_request("second", ONE))[0] == "UNAVAILABLE"
