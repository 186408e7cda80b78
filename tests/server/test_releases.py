"""`ranvier publish`, `promote` and `rollback`."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from ranvier.client import Client
from ranvier_proto.errors import RanvierError
from ranvier_server.repository.releases import promote, publish, rollback
from serving import RANVIER, Server, eventually
from tiny_models import pricer, put

REORDERED = pricer(9, ("green", "red"))


@pytest.fixture
def folder(tmp_path):
    """With version 1 of `pricer` stable, and version 2 published."""
    for factor in (1, 2):
        publish(put(tmp_path / "pricer.onnx", pricer(factor)), tmp_path / "models")
    return tmp_path / "models"


def policy(folder):
    return json.loads((folder / "pricer" / "policy.json").read_text())


def test_every_replica_follows_the_commands(folder, tmp_path):
    with Server(folder) as first, Server(folder) as second:
        clients = [Client(first.grpc), Client(second.grpc)]

        def run(*arguments, **expected):
            subprocess.run([RANVIER, *arguments], check=True, capture_output=True)

            def labels(client):
                return {l: int(s.version) for s in client.describe().versions for l in s.labels}  # noqa: E741

            eventually(lambda: all(labels(client) == expected for client in clients))

        newer = put(tmp_path / "newer.onnx", pricer(3))
        run("publish", newer, folder, "--name", "pricer", stable=1, latest=3)
        run("promote", folder, "--shadow", stable=1, shadow=3, latest=3)
        run("promote", folder / "pricer", "--canary", "10", stable=1, canary=3, latest=3)
        run("promote", folder, "pricer", stable=3, latest=3)
        run("rollback", folder, stable=1, latest=3)
        assert clients[1].predict("pricer", {"size": 1, "colour": "red"})["price"] == 1


def test_rollback_ends_a_trial_first_and_then_walks_back(folder):
    promote(folder)
    promote(folder, version=1, canary=5)
    rollback(folder)
    assert policy(folder) == {"stable": 2, "history": [1]}
    rollback(folder)
    assert policy(folder) == {"stable": 1}
    with pytest.raises(RanvierError, match="no earlier stable version"):
        rollback(folder)


def test_a_change_of_meaning_needs_force(folder, tmp_path):
    publish(put(tmp_path / "pricer.onnx", REORDERED), folder)
    for trial in ({}, {"canary": 5}):
        with pytest.raises(RanvierError, match=r"'colour'.*--force"):
            promote(folder, **trial)
    assert policy(folder) == {"stable": 1}
    promote(folder, force=True)
    assert policy(folder)["stable"] == 3


def test_a_folder_without_a_policy_stays_on_the_version_being_served(tmp_path):
    for version, content in enumerate([pricer(1), pricer(2), REORDERED], 1):
        put(tmp_path / f"models/pricer/{version}/model.onnx", content)
    publish(put(tmp_path / "pricer.onnx", pricer(4)), tmp_path / "models")
    assert policy(tmp_path / "models")["stable"] == 2
    assert (tmp_path / "models/pricer/4/model.onnx").read_bytes() == pricer(4)


def test_commands_at_the_same_time_lose_nothing(folder, tmp_path):
    files = [put(tmp_path / f"{factor}.onnx", pricer(factor)) for factor in range(3, 9)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda file: publish(file, folder, "pricer"), files))
    published = {file.read_bytes() for file in folder.glob("pricer/*/model.onnx")}
    assert published == {pricer(factor) for factor in range(1, 9)}


def test_a_mistake_changes_nothing(folder, tmp_path):
    junk, good = put(tmp_path / "junk.onnx", b"junk"), tmp_path / "pricer.onnx"
    put(folder / "flat.onnx", pricer())
    put(folder / "pricer/3/model.onnx", b"junk")

    def contents():
        return {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}

    before = contents()
    for mistake, message in [
        (lambda: publish(junk, folder, "pricer"), "damaged"),
        (lambda: publish(tmp_path / "absent.onnx", folder), "No such file"),
        (lambda: publish(good, folder, "../escaped"), "cannot be a model's name"),
        (lambda: publish(good, folder, "flat"), "has no versions"),
        (lambda: promote(folder), "damaged"),
        (lambda: promote(folder, version=7), "No such file"),
        (lambda: promote(folder, "prycer"), "did you mean 'pricer'"),
        (lambda: promote(folder, version=2, canary=101), "up to 100"),
        (lambda: rollback(tmp_path / "absent"), "No such file"),
    ]:
        with pytest.raises(RanvierError, match=message):
            mistake()
    assert contents() == before
