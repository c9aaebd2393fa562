"""Every ordinary way of saving a table gives the same numbers, or a message that says why not."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinygrad_lr.data import limits, parsing
from tinygrad_lr.data.datasets import table_dataset
from tinygrad_lr.data.layout import Expected
from tinygrad_lr.data.tables import read_table

HEADER = ["income", "age", "city", "bought"]
ROWS = [
    [
        950.25 + 817.5 * (i * 7 % 12),
        20 + i * 5 % 9,
        ["Köln", "Bern", "São Paulo"][i % 3],
        ["No", "Yes"][i % 5 % 2],
    ]
    for i in range(12)
]
X = [[income, age, city == "Köln", city == "São Paulo"] for income, age, city, _ in ROWS]
Y = [row[3] == "Yes" for row in ROWS]


def spelled(separator=",", number=str, cell=str, header=True, **quoting):
    text = io.StringIO()
    rows = [HEADER] * header + [[number(row[0]), *row[1:]] for row in ROWS]
    writer = csv.writer(text, delimiter=separator, lineterminator="\n", **quoting)
    writer.writerows([map(cell, row) for row in rows])
    return text.getvalue()


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


@pytest.fixture
def read(tmp_path):
    def read(content, *args, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, *args, **options)

    return read


def assert_is_the_table(table):
    data = table_dataset(table, test_size=0)
    np.testing.assert_array_equal(data.train.X, X)
    np.testing.assert_array_equal(data.train.y, Y)
    assert data.inputs.features[2].levels == ["Bern", "Köln", "São Paulo"]
    assert not table.has_header or data.inputs.terms[:2] == ["income", "age"]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def saved_by(save, *arrays, **options):
    content = io.BytesIO()
    save(content, *arrays, **options)
    return content.getvalue()


def from_r(separator):
    """As R's write.table saves it: each row has a name, and the header has no cell for those."""
    header, *rows = spelled(separator, cell=lambda cell: cell, quoting=csv.QUOTE_NONNUMERIC).splitlines()
    return "\n".join([header, *(f'"{number}"{separator}{row}' for number, row in enumerate(rows, 1))])


CLEAN = spelled()
SPACED = spelled(" ")
ARFF = """% A survey
@RELATION survey
@attribute income numeric
@attribute 'age' numeric
@attribute city {Bern, Köln, 'São Paulo'}
@attribute bought {No,Yes}

@data
% 12 rows
"""
SPELLINGS = {
    "clean": CLEAN,
    "tabs": spelled("\t"),
    "pipes": spelled("|"),
    "semicolons and points": spelled(";"),
    "semicolons and decimal commas": spelled(";", lambda number: str(number).replace(".", ",")),
    "German thousands": spelled(";", german),
    "French thousands": spelled(";", lambda number: german(number).replace(".", "\u202f")),
    "English thousands": spelled(",", "{:,}".format),
    "quoted decimal commas": spelled(",", german),
    "dollars": spelled(",", "${:,.2f}".format),
    "all quoted": spelled(quoting=csv.QUOTE_ALL),
    "a space before each quoted cell": spelled(number="{:,}".format, quoting=csv.QUOTE_ALL).replace(
        '","', '", "'
    ),
    "padded": spelled(cell="  {} ".format),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": spelled("\t").replace("\n", "\r\n").encode("utf-16"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "blank rows": CLEAN.replace("\n", "\n,,,\n", 3) + ",,,\n,,,\n",
    "a title": "Survey of 2024, second wave\n\n" + CLEAN,
    "a title as wide as the table": "Survey, March, 2024, final\n" + CLEAN,
    "a title wider than the table": "Survey,of,the,second,wave\n" + CLEAN,
    "spaces in the header alone": CLEAN.replace(",", ", ", 3),
    "a comment": ("# Survey\n" + CLEAN).encode("cp1252"),
    "a unit": spelled(number="{} kr".format),
    "a unit and decimal commas": spelled(";", lambda number: f"{german(number)}m2"),
    "euros": spelled(";", lambda number: f"€{german(number)}"),
    "a padded title": "Survey,,,\n,,,\n" + CLEAN,
    "a separator hint": "sep=;\n" + spelled(";"),
    "a trailing separator": CLEAN.replace("\n", ",\n"),
    "a trailing separator under the header": CLEAN.replace("No\n", "No,\n").replace("Yes\n", "Yes,\n"),
    "an empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "no header": spelled(header=False),
    "no header, with a title": "Survey\n" + spelled(";", german, header=False),
    "mixed case": CLEAN.replace("Yes", "yes ", 1).replace("Yes", "YES", 1),
    "a full stop and wide letters": CLEAN.replace("Bern", "Bern.", 1).replace("Yes", "Ｙｅｓ", 1),
    "spaces": SPACED,
    "spaces and no header": spelled(" ", header=False),
    "spaces and decimal commas": spelled(" ", lambda number: str(number).replace(".", ",")),
    "spaces, lined up": SPACED.replace(" ", "   ").replace("\n", " \n  "),
    "spaces and tabs": SPACED.replace(" No", "\tNo").replace(" Yes", " \tYes"),
    "spaces and blank lines": SPACED.replace("\n", "\n \n\n"),
    "spaces and a title": "The second wave of our survey\n" + SPACED,
    "spaces, a title and no header": "Second wave\n" + spelled(" ", header=False),
    "some tabs doubled": spelled("\t").replace("\tBern", "\t\tBern").replace("São Paulo", '"São Paulo"'),
    "np.savetxt": "# " + spelled(" ", "{:.18e}".format),
    "np.savetxt with commas": "# " + spelled(",", "{:.18e}".format),
    "np.savetxt with a comment": "# Survey of spring 2024\n# " + SPACED,
    "write.table": from_r(" "),
    "write.table with tabs": from_r("\t"),
    "write.table with commas": from_r(","),
    "single quotes": spelled(quoting=csv.QUOTE_ALL, quotechar="'"),
    "single quotes around commas": spelled(",", "{:,}".format, quotechar="'"),
    "single quotes and spaces": spelled(" ", quotechar="'"),
    "single quotes within double ones": spelled(cell="'{}'".format, quoting=csv.QUOTE_ALL),
    "both kinds of quotes": spelled(number="{:,}".format).replace("Bern", "'Bern'"),
    "spaces, copied from a web page": SPACED.replace(" ", "\xa0", 2),
    "ARFF": ARFF + spelled(header=False, quotechar="'").replace("São Paulo", "'São Paulo'"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(SPACED.encode()),
    "xz": lzma.compress(CLEAN.encode("utf-16")),
    "zip": zipped({"a/": "", "a/t.csv": CLEAN, "__MACOSX/a/._t.csv": "x", "README.txt": "Hello"}),
    "a line of counts": "12,3,No,Yes\n" + spelled(header=False),
    "a total": CLEAN + "Total,288,,\n",
    "a footnote": CLEAN + "\nSource: our own survey\n",
    "the header again": CLEAN.replace("No\n", "No\nincome,age,city,bought\n", 1),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_respelling_gives_the_same_table(read, name):
    assert_is_the_table(read(SPELLINGS[name]))


@given(
    separator=st.sampled_from(",;\t "),
    number=st.sampled_from([str, german, "{:,}".format]),
    cell=st.sampled_from([str, " {} ".format]),
    header=st.booleans(),
    title=st.sampled_from(["", "Survey\n", "Survey, second wave\n\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\n\n", "{}\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_respellings_combine(tmp_path_factory, separator, number, cell, header, title, ending, encoding):
    text = title + spelled(separator, number, cell, header).replace("\n", ending.format(separator))
    path = tmp_path_factory.mktemp("table") / "table.csv"
    path.write_bytes(text.encode(encoding))
    assert_is_the_table(read_table(path))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def test_a_workbook_with_a_cover_a_title_and_dates(read):
    day = datetime.date(2024, 1, 1)
    rows = [[day + datetime.timedelta(i % 3), *row] for i, row in enumerate(ROWS)]
    table = read(
        workbook(About=[["Author", "Ann"], ["Year", 2024]], Data=[["Survey"], [], ["day", *HEADER], *rows])
    )
    assert_is_the_table(table)
    assert "'Data'" in table.notes[0]
    assert table.columns[0].row_numbers[0] == 4


def test_a_sheet_can_be_named(read):
    content = workbook(Old=[HEADER, *ROWS[:6]], New=[HEADER, *ROWS])
    assert read(content).rows == 6
    assert_is_the_table(read(content, sheet="new"))
    with pytest.raises(ValueError, match="its sheets are 'Old', 'New'"):
        read(content, sheet="Newest")


@pytest.mark.parametrize("name", ["clean", "English thousands", "blank lines", "a title", "spaces, lined up"])
def test_pieces_parsed_side_by_side_join_up(read, monkeypatch, name):
    monkeypatch.setattr(parsing, "PIECE_BYTES", 30)
    assert_is_the_table(read(SPELLINGS[name]))


@pytest.mark.parametrize("piece_bytes", [7, 20, 1000])
def test_a_cut_between_pieces_spoils_neither_a_quoted_cell_nor_a_message(read, monkeypatch, piece_bytes):
    monkeypatch.setattr(parsing, "PIECE_BYTES", piece_bytes)
    table = read("x,note\n" + '1,"one\nthen,two"\n' * 9)
    assert table.rows == 9
    assert table.column("note").levels[1] == ["one then,two"]
    with pytest.raises(ValueError, match="row 602 has more cells"):
        read("x,y\n" + "1,0\n2,1\n" * 300 + "3,1,4,1,5\n")


def test_an_address_on_two_lines_is_one_cell(read):
    assert read("x,address,y\n" + '1,"4 High St, Flat 2\nLeeds, UK",0\n' * 5).rows == 5


def test_missing_cells_are_these_and_none_is_a_level(read):
    marks = ["", " ", "NA", "N/A", "n/a", "NaN", "null", " ? "]
    table = read("x,kind,y\n" + "".join(f"{mark},{mark},1\n" for mark in marks) + "1,None,0\n2,a,0\n")
    for name in ("x", "kind"):
        assert table.column(name).missing.tolist() == [True] * len(marks) + [False] * 2
    assert table.column("kind").levels[1] == ["a", "None"]


def test_true_and_false_keep_their_spelling_even_after_many_blanks(read):
    table = read("x,flag\n" + "1,\n" * 60 + "2,TRUE\n3,FALSE\n")
    assert table.column("flag").levels[1] == ["FALSE", "TRUE"]


def test_an_ambiguous_mark_is_asked_about(read):
    text = "x;y\n1.234;0\n2.500;1\n950;1\n"
    with pytest.raises(ValueError, match=r"row 2, column 'x' holds '1.234'.*--decimal"):
        table_dataset(read(text), test_size=0)
    assert read(text, decimal="comma").column("x").numbers.tolist() == [1234, 2500, 950]
    assert read(text, decimal="point").column("x").numbers.tolist() == [1.234, 2.5, 950]


@pytest.mark.parametrize(
    ("text", "number"), [('x,y\n"1,234",0\n950,1\n', 1234), ("x\ty\n1.234\t0\n950\t1\n", 1.234)]
)
def test_where_habit_settles_the_mark_a_note_says_so(read, text, number):
    table = read(text)
    assert table.column("x").numbers.tolist() == [number, 950]
    assert f"as {number}; add --decimal comma" in table.notes[0]


def test_a_workbooks_own_numbers_are_never_in_doubt(read):
    table = read(workbook(Data=[["x", "y"], [1.234, 0], [950, 1]]))
    assert (table.column("x").numbers.tolist(), table.notes) == ([1.234, 950], [])


def test_a_late_row_can_settle_the_mark(read):
    assert read("x;y\n" + "1.234;0\n" * 600 + "1,5;1\n").column("x").numbers[[0, -1]].tolist() == [1234, 1.5]


def test_a_header_of_numbers(read):
    table = read("0,1,2\n" + "".join(f"{i / 4},{i % 5},{i % 2}\n" for i in range(20)))
    assert (table.has_header, table.rows) == (True, 20)


def test_an_expected_name_that_is_really_a_value_does_not_move_the_header(read):
    assert read(CLEAN, Expected(["yes"])).rows == len(ROWS)
    assert read("x,y\n1,no\n2,no\n3,yes\n4,no\n", Expected(["yes"])).rows == 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (" \n\n,,\n", "is empty"),
        ("x,y\n", "no rows of data"),
        (bytes(range(256)) * 4, "save it as CSV in UTF-8"),
        (CLEAN.encode("utf-16-le"), "save it as CSV in UTF-8"),
        (b"PK\x03\x04 and then nothing", "damaged"),
        ('x,y\n1,0\n"2,1\n3,0\n', "never closes"),
        ("x,y\n1,0\n2,5,1\n3,0\n", "row 3 has more cells"),
        ("x,x,y\n1,5,0\n4,3,1\n2,2,1\n", "2 columns named 'x'"),
        (
            "x;y\n1,5;0\n2,5;1\n3.5;0\n",
            "row 4, column 'x' holds '3.5', but the file's decimal mark is a comma",
        ),
        ("x,y\n$1,0\n$5,1\n€3,0\n", "one currency"),
        ("x,y\n12%,0\n0,1\n15,0\n", "row 4, column 'x' holds '15', but other rows are percentages"),
        ('x,kind,y\n1,a,0\n2,",1\n3,",0\n4,b,1\n', "row 3 has a quotation mark .* joins 2 rows"),
        ('x,kind,y\n1,"a,0\n2,b,1\n3,a",0\n4,b,1\n', "row 2 has a quotation mark .* joins 3 rows"),
        ("x\n1\n2\n", "only one column"),
        ("a b y\n" + "1 2 0\n3 4 1\n" * 4 + "5 1\n", "row 10 has 2 of the table's 3 cells"),
        ("x,z,y\n1,5,3,0\n4,5,2,1\n7,5,9,1\n", "row 2 has more cells"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 'a.csv', 'b.csv'"),
        (zipped({}), "holds none"),
        (saved_by(np.save, X), "NumPy .npy or .npz"),
        (saved_by(np.savez_compressed, X, Y), "NumPy .npy or .npz"),
        (b"PAR1\x15\x04\x15\0PAR1", "a parquet file"),
        (zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": ""}), ".ods"),
        ("\n<!DOCTYPE html>\n<html>", "a web page"),
        ('[{"x": 1, "y": 0}]', "JSON"),
        ("@relation r\n@attribute x real\n@data\n{0 1}\n", "sparse"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        table_dataset(read(content), test_size=0)


def test_a_file_past_the_limit_is_refused_packed_or_not(read, monkeypatch):
    packed = workbook(Data=[HEADER, *ROWS])
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(packed))
    for content in (CLEAN * 100, packed, gzip.compress(CLEAN.encode() * 100), zipped({"t": CLEAN * 100})):
        with pytest.raises(ValueError, match="too large"):
            read(content)


def test_a_hidden_sheet_is_read_only_by_name(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Old=[HEADER, *ROWS[:6]], New=[HEADER, *ROWS])))
    book["Old"].sheet_state = "hidden"
    book.active = 1
    content = saved_by(book.save)
    assert_is_the_table(read(content))
    assert_is_the_table(read(zipped({"table.xlsx": content})))
    assert read(content, sheet="Old").rows == 6


def test_a_cell_that_names_an_encoding_changes_nothing(read):
    assert read("note,city\ncharset=windows-1252,Köln\nnone,Bern\n").column("city").levels[1][1] == "Köln"


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("70 kg\t180 cm\t0\n80 kg\t190 cm\t1\n", "70 kg"),
        ("Mar 1 2024,a,no\nMar 2 2024,a,no\n", "Mar 1 2024"),
        ("1 200,5;0\n2 300,5;1\n", "1 200,5"),
        ("'tis,1\nthe Joneses',0\n", "'tis"),
    ],
)
def test_spaces_and_apostrophes_within_cells_stay_there(read, text, first):
    assert read(text * 3).columns[0].text(0) == first


@pytest.mark.parametrize("name", ["city", "home town"])
def test_one_expected_column_is_not_cut_at_its_spaces(read, name):
    table = read(f"{name}\nNew York\nSan Jose\nLas Vegas\n", Expected([name]))
    assert table.column(name).levels[1] == ["Las Vegas", "New York", "San Jose"]


def test_a_table_of_words_with_many_classes_needs_no_header(read):
    table = read("low,red,a\nhigh,green,b\nmid,blue,c\n" * 8)
    assert (table.has_header, table.rows) == (False, 24)


def test_a_name_may_start_with_a_number_sign(read):
    text = "# rooms,y\n3,0\n4,1\n"
    assert read(text).columns[0].name == "# rooms"
    assert read(text, Expected(["rooms", "y"])).columns[0].name == "rooms"
