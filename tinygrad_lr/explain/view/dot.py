"""Writing a diagram in Graphviz's DOT language."""

import html
import math
import unicodedata

import graphviz

from .boxes import Box, Diagram

FONT = "DejaVu Sans Mono,Menlo,Consolas,monospace"
_FONT_SIZE = 12.5
_NAME_SIZE = 20
_LETTER_WIDTH = 0.603  # of the font's size, in the widest of those fonts
INKS = {
    "name": "#111827",
    "caption": "#566070",
    "formula": "#1f2937",
    "value": "#1747a6",
    "gradient": "#a13d00",
    "remark": "#0b6b4f",
    "warning": "#b3121f",
}
# The outline tells the kinds apart, so that they do not depend on colour.
_KINDS = {
    "parameter": {"shape": "box", "style": "filled", "peripheries": "2", "fillcolor": "#fff6dd"},
    "data": {"shape": "note", "style": "filled", "fillcolor": "#f1f3f5"},
    "operation": {"shape": "box", "style": "filled,rounded", "fillcolor": "#eef4ff"},
    "layer": {"shape": "box3d", "margin": "0.12,0.1", "style": "filled", "fillcolor": "#eef4ff"},
    "earlier": {"shape": "box", "style": "filled,rounded,dashed", "fillcolor": "#ffffff"},
}
_LONGEST_ARROW = 8  # columns. Longer arrows are hard to follow, and make the layout take minutes
_MANY_BOXES = 150
_TOO_MANY_TO_LINE_UP = 500  # boxes. Lining up 10,000 takes minutes


def to_dot(diagram: Diagram) -> str:
    """Each box has the class n7 for its number, and each arrow has the class a3 for its place in the list."""
    size = str(_FONT_SIZE)
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "nodesep": "0.14", "ranksep": "0.36", "pad": "0.1", "fontname": FONT},
        node_attr={"fontname": FONT, "fontsize": size, "margin": "0.09,0.04", "color": "#566070"},
        edge_attr={"color": "#566070", "arrowsize": "0.8"},
    )
    if len(diagram.boxes) > _MANY_BOXES:  # settle for a rougher layout, with straight arrows behind the boxes
        graph.attr(nslimit="1", nslimit1="1", mclimit="0.1", splines="line", outputorder="edgesfirst")
    if len(diagram.boxes) > _TOO_MANY_TO_LINE_UP:
        graph.attr(nslimit="0")
    for box in diagram.boxes:
        graph.node(
            f"n{box.number}", _label(box), **_KINDS[box.kind], **{"class": f"{box.kind} n{box.number}"}
        )
    for index, (label, parts) in enumerate(diagram.composites):
        with graph.subgraph(name=f"cluster_{index}") as cluster:
            cluster.attr(label=f"<{_text(label, 'caption')}>", style="dashed,rounded", color="#8a94a3")
            cluster.attr(fontsize=size, labeljust="l")
            for part in parts:
                cluster.node(f"n{part.number}")
    _add_arrows(graph, diagram)
    return str(graph.source)


def _label(box: Box) -> str:
    name = f'<FONT POINT-SIZE="{_NAME_SIZE}"><B>{_text(box.name, "name")}</B></FONT>'
    name_width, caption_width = _width(box.name, _NAME_SIZE), _width(f" {box.caption}")
    widest = max((_width(line.text) for line in box.lines), default=0)
    # The caption's cell takes all the spare width, so that the caption stays beside the name.
    caption = _cell(_text(f" {box.caption}", "caption"), max(caption_width, widest - name_width))
    rows = [_cell(name, name_width) + caption]
    rows += [_cell(_text(line.text, line.role), columns=2) for line in box.lines]
    return _table(rows)


def _table(rows: list[str]) -> str:
    body = "".join(f"<TR>{row}</TR>" for row in rows)
    return f'<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="1">{body}</TABLE>>'


def _cell(content: str, width: int = 0, columns: int = 1) -> str:
    return f'<TD ALIGN="LEFT" WIDTH="{width}" COLSPAN="{columns}">{content}</TD>'


def _text(words: str, role: str) -> str:
    """Text for an HTML-like label, in which nothing is markup."""
    escaped = html.escape(words).replace("\\", "\\\\")
    return f'<FONT COLOR="{INKS[role]}">{escaped or " "}</FONT>'


def _width(words: str, size: float = _FONT_SIZE) -> int:
    """Graphviz may measure with another font than the browser shows, so the room is counted here."""
    letters = sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in words)
    return math.ceil(letters * size * _LETTER_WIDTH) + 2


def _add_arrows(graph: graphviz.Digraph, diagram: Diagram) -> None:
    columns: dict[int, int] = {}  # counted back from the result
    for source, user, _ in reversed(diagram.arrows):
        columns[source] = max(columns.get(source, 0), columns.get(user, 0) + 1)
    boxes = {box.number: box for box in diagram.boxes}
    for index, (source, user, _) in enumerate(diagram.arrows):
        tail, style = f"n{source}", {"class": f"a{index}"}
        if columns[source] - columns.get(user, 0) > _LONGEST_ARROW:
            tail += f"_{user}"  # repeat the name beside its user
            name = boxes[source].name
            label = _table([_cell(_text(name, "formula"), _width(name))])
            graph.node(tail, label, shape="plain", **{"class": f"repeat n{source}"})
        elif boxes[source].kind in ("operation", "layer"):
            style["weight"] = "4"  # keeps Z, A and J on one line
        graph.edge(tail, f"n{user}", **style)
