import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinygrad_lr.data import cells


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1 234,5", ",", 1234.5),
        ("1'234.5", ".", 1234.5),
        ("12,34,567", ".", 1234567),
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("−3", ".", -3),
        ("+.5", ".", 0.5),
        ("1,5E-3", ",", 0.0015),
        ("$1,200", ".", 1200),
        ("-$5", ".", -5),
        ("12,50 €", ",", 12.5),
        ("12%", ".", 0.12),
        ("($1,200.50)", ".", -1200.5),
        ("(12%)", ".", -0.12),
        ("1.200,5-", ",", -1200.5),
    ],
)
def test_numbers_as_people_spell_them(text, decimal, number):
    assert cells.to_number(text, decimal) == number


@pytest.mark.parametrize(
    "text", ["1,5", "0,123", "1,23,4", "1.2.3", "12kg", "1_000", "inf", "-", "", "0x10", "(5", "-5-"]
)
def test_anything_else_is_not_a_number(text):
    assert math.isnan(cells.to_number(text, "."))


def test_many_numbers_are_read_as_each_is_alone():
    assert cells.read_numbers(["5-", "1 234.5", "12%", "($3)", "7-"], ".") == [-5, 1234.5, 0.12, -3, -7]


@given(st.text("0123456789.,-e%$ "))
def test_a_shape_is_a_number_exactly_when_its_cell_is(text):
    assert cells.is_number(cells.shapes([text])[0]) == cells.is_number(text)


@given(st.floats(-1e12, 1e12))
def test_either_convention_reads_back(number):
    english = f"{number:,.4f}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert cells.to_number(english, ".") == cells.to_number(german, ",") == float(f"{number:.4f}")


@pytest.mark.parametrize(
    ("texts", "mark"), [(["1,234", "2.5"], "."), (["1.234", "2,5"], ","), (["1,234", "7", "a, b"], None)]
)
def test_the_decimal_mark_needs_evidence(texts, mark):
    assert cells.decimal_mark(texts) == mark


def test_levels_sort_as_numbers_or_as_text_ignoring_case():
    assert cells.in_order(["10", "9", "-1"]) == ["-1", "9", "10"]
    assert cells.in_order(["b", "C", "a"]) == ["a", "b", "C"]


def test_tidying_removes_only_what_cannot_be_seen():
    assert cells.tidy("\ufeff cafe\u0301\u00a0 au\tlait\u200b ") == "café au lait"
