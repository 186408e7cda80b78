"""Tables beyond a server's limits, here 5,000 rows and 1 MiB."""

import numpy as np
import pandas as pd
import pytest

import ranvier
from ranvier.client import CallError, Client

ROWS = 50_000
SIZES = np.arange(ROWS) % 80 / 8
COLOURS = np.array(["red", "green", "blue"])[np.arange(ROWS) % 3]
TABLE = {"size": SIZES, "colour": COLOURS}


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        pd.DataFrame(TABLE | {"id": [f"row {n}" for n in range(ROWS)]}),
        {"size": SIZES[:6000].tolist(), "colour": COLOURS[:6000].tolist()},
        {"size": SIZES[:40], "colour": COLOURS[:40], "note": [f"{n:99999}" for n in range(40)]},
    ],
    ids=["arrays", "data frame", "too many rows", "too many bytes"],
)
def test_a_large_table_is_answered_whole_and_in_order(server, folder, together, table):
    (answer,) = together(server.grpc, [("sorter", table)], connections=3)
    np.testing.assert_equal(dict(answer), ranvier.load(folder / "sorter.onnx").predict(table))
    assert answer.version == "1"


def test_the_first_bad_row_is_named_by_its_place_in_the_whole_table(server, together):
    sizes = SIZES.tolist()
    sizes[31_234] = sizes[33_000] = "wide"
    (error,) = together(server.grpc, [("pricer", TABLE | {"size": sizes})], connections=4)
    assert "row 31235 holds 'wide'" in str(error)


def test_every_part_reads_dates_in_the_order_that_the_table_shows(server):
    with Client(server.grpc) as client:
        answer = client.predict("dated", {"day": ["02/09/2024"] * ROWS + ["02/25/2024"]})
        february = client.predict("dated", {"day": "2024-02-09"})["y"].item()
        with pytest.raises(CallError, match="whether the day or the month comes first"):
            client.predict("dated", {"day": "02/09/2024"})
    np.testing.assert_allclose(answer["y"][:-1], february, rtol=1e-4)


def test_any_number_of_rows_can_be_explained(server):
    table = {"size": SIZES[:1500], "colour": ["green"] * 1500}
    with Client(server.grpc) as client:
        answer = client.predict("pricer", table, explain=True)
    parts = (answer[f"price_{part}"] for part in ("baseline", "from_size", "from_colour"))
    np.testing.assert_allclose(sum(parts), table["size"] + 100, atol=1e-3)


def test_a_history_is_never_split(server):
    history = {"day": np.datetime64("2000-01-01") + np.arange(6000), "y": np.ones(6000)}
    with Client(server.grpc) as client, pytest.raises(CallError, match="6,000 rows"):
        client.predict("forecaster", history)


def test_one_version_answers_all_parts_beside_a_canary(server):
    table = {"size": np.ones(ROWS), "colour": ["red"] * ROWS}
    with Client(server.grpc) as client:
        answers = [client.predict("canaried", table) for _ in range(20)]
    assert {(a.version, *np.unique(a["price"])) for a in answers} == {("1", 1), ("2", 2)}


def test_answers_of_different_files_are_never_mixed(server, other):
    with (
        Client([server.grpc, other.grpc], connections=1) as client,
        pytest.raises(CallError, match="same files"),
    ):
        client.predict("pricer", {name: np.tile(cells, 4) for name, cells in TABLE.items()})
