import pytest

from oddsmith import read_table


@pytest.fixture
def read(tmp_path):
    """Save some text or bytes as a file, and read its columns as lists."""

    def read(contents, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_table(path, **options).to_dict(as_series=False)

    return read


@pytest.fixture
def column(read):
    """Read some cells as the column `x` of a comma-separated file."""

    def column(*cells, **options):
        lines = [f'r{number},"{cell}"\n' for number, cell in enumerate(cells)]
        return read("row,x\n" + "".join(lines), **options)["x"]

    return column


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a few hundred rows span many blocks."""
    monkeypatch.setattr("oddsmith.tables.source.BLOCK_BYTES", 512)
