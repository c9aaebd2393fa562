import runpy
from pathlib import Path


def test_the_model_learns_that_a_red_sky_is_a_sunset(capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "images_to_features.py"))
    X, y, test = example["X"], example["y"], example["test"]
    assert X.shape == (200, 12 * 16 * 3)
    assert example["model"].score(X[test], y[test]) > 0.9
    red, _, blue = capsys.readouterr().out.splitlines()[-3:]
    assert red.endswith("towards sunset.")
    assert blue.endswith("towards meadow.")
