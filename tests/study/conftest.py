import pytest


@pytest.fixture
def study(cli, tmp_path):
    """Studies a frame, and gives the JSON with its findings by factor and outcome too."""

    def run(rows, *flags):
        rows.write_parquet(tmp_path / "rows.parquet")
        found = cli("study", tmp_path / "rows.parquet", "--json", *flags).json
        return found | {(one["factor"], one["outcome"]): one for one in found["findings"]}

    return run
