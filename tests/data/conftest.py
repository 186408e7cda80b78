import pytest

from ranvier_trainer.data.dataset import build_dataset
from ranvier_trainer.data.table import read_table
from ranvier_trainer.options.data import ColumnOptions, ReadOptions


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def load(save):
    """The dataset of a file's content, a path or a table, by options of both kinds."""

    def build(source, target="y", like=None, **options):
        source = save(source) if isinstance(source, str | bytes) else source
        reading = {key: options.pop(key) for key in list(options) if hasattr(ReadOptions, key)}
        targets = [target] if isinstance(target, str) else target
        table = read_table(source, ReadOptions(**reading))
        return build_dataset(table, ColumnOptions(target=targets, **options), like)

    return build


@pytest.fixture
def small_blocks(monkeypatch):
    """Files are read a few rows at a time, so that a small one has many seams."""
    monkeypatch.setattr("ranvier_trainer.data.batches._BLOCK_CHARACTERS", 300)
    monkeypatch.setattr("ranvier_trainer.data.delimited._CELLS_IN_A_BATCH", 1)
