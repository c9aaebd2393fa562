import runpy
from pathlib import Path

from numpy.testing import assert_allclose


def test_descent_by_hand_ends_at_the_estimators_weights():
    found = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "softmax.py"))
    assert_allclose(found["W"].data, found["model"].coef_, atol=1e-6)
    assert_allclose(found["b"].data, found["model"].intercept_, atol=1e-6)
