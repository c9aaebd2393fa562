"""Right code raises no false alarm."""

import pytest

import tinygrad_lr as tl
from tests.explain.compare.courses import COURSES

SEEDS = 21  # by 5 courses, 5 sizes and 2 types, that is 1,050 cases


def right_report(course, size, dtype, seed):
    arguments = course.arguments(seed, size, dtype, lam=0.3 * (seed % 2))
    manual = course.backward if seed % 3 == 0 else course.results(course.backward, arguments)
    return tl.compare(course.record(arguments), manual)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("size", [0, 1, 6, 30, 400])
@pytest.mark.parametrize("course", COURSES)
def test_right_code_is_never_wrong(course, size, dtype):
    for seed in range(SEEDS):
        report = right_report(COURSES[course], size, dtype, seed)
        assert {row.status for row in report.rows} <= {"right", "unreliable"}, report
        assert report.first_wrong is None and report.causes == []
        # Only saturation may leave a gradient unjudged, and a second point then settles it.
        assert report.ok or (size > 1 and seed % 3), report
