import csv
import io
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tinygrad_lr.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs commands in an empty folder: `cli.run`, `cli.train` (JSON), `cli.predict` (rows), `cli.error`."""
    monkeypatch.chdir(tmp_path)

    def outcome(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return (status, *capsys.readouterr())

    def run(*arguments):
        status, out, err = outcome(*arguments)
        assert status == 0, err
        return out

    def error(*arguments):
        before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
        status, out, err = outcome(*arguments)
        assert (status != 0, out, err.count("\n")) == (True, "", 1), err
        assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
        return err

    return SimpleNamespace(
        run=run,
        error=error,
        train=lambda *arguments: json.loads(run("train", *arguments, "--json")),
        predict=lambda *arguments: list(csv.DictReader(io.StringIO(run("predict", *arguments)))),
    )


@pytest.fixture
def loans(tmp_path):
    """A table with an id, columns of very different size and a text column, also saved as loans.csv."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": range(1, 301),
            "income": random.normal(50_000, 12_000, 300).round(2),
            "age": random.integers(18, 70, 300),
            "home": random.choice(["own", "rent", "shared"], 300),
        }
    )
    logits = (table.income - 55_000) / 9_000 - (table.age - 40) / 20 - (table.home == "rent")
    table["repaid"] = np.where(random.logistic(size=300) < logits, "Yes", "No")
    table.to_csv(tmp_path / "loans.csv", index=False)
    return table


@pytest.fixture
def pictures(tmp_path):
    """The folder `pictures`, with 15 dark images in `night` and 15 bright ones in `day`."""
    random = np.random.default_rng(0)
    for name, low in (("night", 0), ("day", 120)):
        (tmp_path / "pictures" / name).mkdir(parents=True)
        for index in range(15):
            pixels = random.integers(low, low + 130, (9, 8, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(tmp_path / "pictures" / name / f"{index:02}.png")
    return tmp_path / "pictures"
