"""Laying DOT out with the Graphviz inside pygraphviz, so that no `dot` program is needed."""

import io
import os
import tempfile
import threading
from contextlib import redirect_stderr

from ..._extras import needs_picture_library

_GRAPHVIZ = threading.Lock()  # it keeps its state in globals
_DOTS_PER_INCH = 144
_MOST_PIXELS = 8_000  # a side. Larger pictures are scaled down, as Cairo cannot hold them


def render(source: str, file_format: str) -> bytes:
    """The picture as svg, png or pdf."""
    with needs_picture_library():
        import pygraphviz

    # Graphviz writes to the process's standard error: Fontconfig's chatter, and its only word of a bad label.
    with _GRAPHVIZ, tempfile.TemporaryFile() as complaints, redirect_stderr(io.StringIO()):
        standard_error = os.dup(2)
        os.dup2(complaints.fileno(), 2)
        try:
            graph = pygraphviz.AGraph(string=source)
            if file_format == "png":
                graph.graph_attr.update(dpi=_DOTS_PER_INCH, size=_MOST_PIXELS / _DOTS_PER_INCH)
            picture = graph.draw(format=file_format, prog="dot")
            graph.close()
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
        complaints.seek(0)
        errors = [line for line in complaints if line.startswith(b"Error")]
    if errors:
        raise RuntimeError(
            f"Graphviz could not draw this graph. {errors[0].decode(errors='replace').strip()}"
        )
    return bytes(picture)
