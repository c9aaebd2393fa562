"""Compiled loops on disk, so that the next process need not compile them again.

Numba's own cache needs a source file, and trusts whatever it finds. Machine code that is damaged can crash
the process, so each file here starts with a checksum. Whatever goes wrong, the loop is just compiled again.
"""

import hashlib
import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.codegen import CPUCodegen
from numba.core.compiler import CompileResult
from numba.core.cpu import CPUContext

from ..._files import write_atomically

_MOST_FILES = 200
_CHECKSUM_BYTES = 32


class DiskCache(NullCache):
    """Takes the place of a Numba function's own cache."""

    def __init__(self, text: str) -> None:
        self.text = text

    def load_overload(self, sig: object, target_context: CPUContext) -> CompileResult | None:
        with suppress(Exception):
            file = self._file(sig, target_context.codegen())
            saved = file.read_bytes()
            checksum, content = saved[:_CHECKSUM_BYTES], saved[_CHECKSUM_BYTES:]
            if checksum == _checksum(file, content):
                target_context.refresh()
                return CompileResult._rebuild(target_context, *pickle.loads(content))
        return None

    def save_overload(self, sig: object, cres: CompileResult) -> None:
        with suppress(Exception):
            # Such globals are addresses, which mean nothing to another process.
            if cres.library.has_dynamic_globals:  # type: ignore[attr-defined]
                return
            file, content = self._file(sig, cres.codegen), serialize.dumps(cres._reduce())
            write_atomically(file, _checksum(file, content) + content)
            for old in sorted(file.parent.glob("*.loop"), key=os.path.getmtime)[:-_MOST_FILES]:
                old.unlink()

    def _file(self, signature: object, codegen: CPUCodegen) -> Path:
        key = repr(
            [self.text, signature, codegen.magic_tuple(), _versions()]
        )  # the tuple names the processor
        return _folder() / f"{hashlib.sha256(key.encode()).hexdigest()}.loop"


def _folder() -> Path:
    """Loading a file runs the code in it, so nobody else may be able to write here."""
    base = os.environ.get("NUMBA_CACHE_DIR")
    folder = Path(base, "tinygrad_lr") if base else platformdirs.user_cache_path("tinygrad_lr", False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o077):
        raise PermissionError(f"{folder} is not private")
    return folder


def _checksum(file: Path, content: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + content).digest()


@cache
def _versions() -> list[str]:
    """All that the machine code depends on, besides the loop's text."""
    helpers = [Path(__file__).with_name(name).read_text("utf-8") for name in ("scalars.py", "products.py")]
    return [sys.version, numba.__version__, llvmlite.__version__, np.__version__, *helpers]
