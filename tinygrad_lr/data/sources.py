"""From a file of any supported kind to one form: UTF-8 text whose lines end in a newline."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from tinygrad_lr._extras import needs_extra
from tinygrad_lr.data import limits
from tinygrad_lr.data.arff import arff_as_csv, is_arff
from tinygrad_lr.data.images import is_hidden, is_image
from tinygrad_lr.data.wording import listed
from tinygrad_lr.data.workbooks import sheet_as_text

with needs_extra("data"):
    import charset_normalizer
    from pandas.io.common import get_handle

# A kind of file is known by how it starts.
_ZIP = rb"PK(\x03\x04|\x05\x06)"
_PACKED: dict[Literal["gzip", "bz2", "xz"], bytes] = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
}
_NOT_READ = {
    "a NumPy .npy or .npz file": rb"\x93NUMPY",
    "a parquet file": rb"PAR1\x15",
    "a Feather file": rb"ARROW1\0",
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "an old .xls workbook, or one with a password": rb"\xd0\xcf\x11\xe0",
    "an .ods workbook": rb"PK\x03\x04.{26}mimetype",
    "a tar archive": rb".{257}ustar[\0 ]",
    "JSON": rb'\s*(\[\s*)?\{\s*"',
    "a web page": rb"(?i)\s*<(!doctype html|html)",
}
_READ_ME = re.compile(r"(?i)(read.?me|licen[sc]e).*|.*\.(names|md|pdf)")


class Source(NamedTuple):
    content: bytes
    decimal: str | None  # the decimal mark, where it is known already
    notes: list[str]


def read_source(path: Path, decimal: str | None = None, sheet: str | None = None) -> Source:
    """Go by the content and not by the name, since people rename files."""
    name = path.name
    limits.refuse_large_file(name, path.stat().st_size)
    content = _unpacked(path.read_bytes(), name)
    for kind, start in _NOT_READ.items():
        if _starts_with(start, content):
            raise ValueError(f"{name} is {kind}, which is not read; save the table as CSV or xlsx")
    if _starts_with(_ZIP, content):
        _zip_members(content, name)  # a workbook is a zip too, and must be within the limit
        return Source(*sheet_as_text(content, name, decimal, sheet))
    if sheet is not None:
        raise ValueError(f"{name} is not an xlsx workbook, so it has no sheets; leave out --sheet")
    # With no sample to judge, it goes by what decodes. Judging would garble "€3" in a small table.
    match = charset_normalizer.from_bytes(
        content,
        steps=1,
        chunk_size=0,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=1.0,
        preemptive_behaviour=False,  # a cell that names an encoding is just a cell
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise ValueError(f"{name} is not a table that can be read; save it as CSV in UTF-8, or as xlsx")
    if match.encoding != "utf_8" or match.bom:
        content = text.encode()
    del match, text  # a large file need not be in memory three times
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if is_arff(content):
        table, notes = arff_as_csv(content.decode(), name)
        return Source(table.encode(), ".", notes)
    return Source(content, decimal, [])


def _starts_with(pattern: bytes, content: bytes) -> bool:
    return bool(re.match(pattern, content, re.DOTALL))


def _unpacked(content: bytes, name: str) -> bytes:
    """The one table in a packed file. Any other file is returned as it is."""
    for method, start in _PACKED.items():
        if _starts_with(start, content):
            with _unpacking(name):
                stream = get_handle(io.BytesIO(content), "rb", compression=method, is_text=False).handle
                size = stream.seek(limits.MAX_FILE_BYTES + 1)  # this counts the bytes, and keeps none
            limits.refuse_large_file(f"{name}, once unpacked,", size)
            stream.seek(0)
            return stream.read()
    if not _starts_with(_ZIP, content):
        return content
    members = _zip_members(content, name)
    if "[Content_Types].xml" in members or "mimetype" in members:
        return content  # a workbook
    paths = {member: PurePosixPath(member) for member in members if not member.endswith("/")}
    tables = [
        member
        for member, path in paths.items()
        if not any(map(is_hidden, path.parts)) and not _READ_ME.fullmatch(path.name)
    ]
    if any(table.endswith(".npy") for table in tables):
        tables = tables[:1]  # one array is enough to tell what kind of file this is
    if len(tables) != 1 or is_image(paths[tables[0]]):
        raise ValueError(
            f"{name} should hold one table, but holds {listed(tables, 5) or 'none'}; "
            "unpack it, and name the file or folder to use"
        )
    with _unpacking(name):
        return zipfile.ZipFile(io.BytesIO(content)).read(tables[0])


def _zip_members(content: bytes, name: str) -> list[str]:
    with _unpacking(name):
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    limits.refuse_large_file(f"{name}, once unpacked,", sum(member.file_size for member in members))
    return [member.filename for member in members]


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # each way of packing has errors of its own
        raise ValueError(
            f"{name} cannot be unpacked: it is damaged, cut short or has a password; get it again"
        ) from error
