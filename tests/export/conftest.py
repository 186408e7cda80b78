import pytest

import ranvier
from export.hostile import TARGET, hostile_table, new_hostile_rows
from export.networks import RECIPES, new_rows, trained
from serving import Server


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """For each network: the model, new raw rows, and a running server's answers to them."""
    hostile = ranvier.train(
        hostile_table(400, seed=0), target=TARGET, hidden=[5], epochs=30, missing=["-200"]
    )
    cases = {name: (trained(name), new_rows(name, 12)) for name in RECIPES}
    cases["hostile"] = hostile, new_hostile_rows()
    folder = tmp_path_factory.mktemp("served")
    for index, (model, _) in enumerate(cases.values()):
        model.save(folder / f"m{index}.onnx")
    with Server(folder) as server, ranvier.Client(server.grpc) as client:
        return {
            name: (model, rows, client.predict(f"m{index}", rows))
            for index, (name, (model, rows)) in enumerate(cases.items())
        }
