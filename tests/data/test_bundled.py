import subprocess
import sys

import numpy as np
from sklearn.datasets import load_breast_cancer

from tinygrad_lr.data.bundled import breast_cancer


def test_it_is_the_ten_mean_columns_with_malignant_as_class_1():
    X, y, names = breast_cancer()
    original = load_breast_cancer()
    np.testing.assert_array_equal(X, original.data[:, :10])
    np.testing.assert_array_equal(y, original.target_names[original.target] == "malignant")
    assert [f"mean {name}".replace("_", " ") for name in names] == list(original.feature_names[:10])


def test_the_demos_data_needs_no_extra():
    code = (
        "import sys; sys.modules.update(pandas=None, PIL=None, tqdm=None);"
        "from tinygrad_lr.data import bundled, scaling, splitting; print(bundled.breast_cancer()[0].shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "(569, 10)"
