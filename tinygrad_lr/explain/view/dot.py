"""Writing a diagram in Graphviz's DOT language."""

import html
from collections.abc import Collection
from typing import NamedTuple

import graphviz

from .boxes import Box, Diagram
from .items import Item

FONT = "DejaVu Sans Mono,Menlo,Consolas,monospace"
# Graphviz rounds a letter's width to whole pixels and browsers do not. At 12.5, 15 and 20 points they agree.
_FONT_SIZE = "12.5"
# Each role has a colour of its own, by which the page tells the lines of a box apart.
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
    "earlier": {"shape": "box", "style": "filled,rounded,dashed", "fillcolor": "#ffffff"},
}
_LONGEST_ARROW = 8  # columns. Longer arrows are hard to follow, and make the layout take minutes
_MANY_BOXES = 150
_TOO_MANY_TO_LINE_UP = 500  # boxes. Lining up 10,000 takes minutes


class Moment(NamedTuple):
    """How far the passes have come, for one frame of a slide show."""

    item: Item
    phase: str
    values: Collection[Item]
    gradients: Collection[Item]


def to_dot(diagram: Diagram, moment: Moment | None = None, **edge_style: str) -> graphviz.Digraph:
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "nodesep": "0.2", "ranksep": "0.42", "pad": "0.12", "fontname": FONT},
        node_attr={"fontname": FONT, "fontsize": _FONT_SIZE, "margin": "0.1,0.05", "color": "#566070"},
        edge_attr={"color": "#566070", "arrowsize": "0.8", **edge_style},
    )
    if len(diagram.boxes) > _MANY_BOXES:  # settle for a rougher layout, with straight arrows behind the boxes
        graph.attr(nslimit="1", nslimit1="1", mclimit="0.1", splines="line", outputorder="edgesfirst")
    if len(diagram.boxes) > _TOO_MANY_TO_LINE_UP:
        graph.attr(nslimit="0")
    for box in diagram.boxes:
        style = {**_KINDS[box.item.kind], "class": f"{box.item.kind} n{box.item.number}"}
        if moment and box.item is moment.item:
            style |= {"color": _ink(moment), "style": style["style"] + ",bold"}
        graph.node(f"n{box.item.number}", _label(box, moment), **style)
    for index, (label, parts) in enumerate(diagram.composites):
        with graph.subgraph(name=f"cluster_{index}") as cluster:
            cluster.attr(label=f"<{text(label, 'caption')}>", style="dashed,rounded", color="#8a94a3")
            cluster.attr(fontsize=_FONT_SIZE, labeljust="l")
            for part in parts:
                cluster.node(f"n{part.number}")
    _add_arrows(graph, diagram, moment)
    return graph


def text(words: str, role: str, hidden: bool = False) -> str:
    """Text for an HTML-like label, in which nothing is markup. Hidden text keeps its room."""
    escaped = html.escape(words).replace("\\", "\\\\")
    return f'<FONT COLOR="{"transparent" if hidden else INKS[role]}">{escaped or " "}</FONT>'


def table(rows: list[str], width: int = 0) -> str:
    """A label with these rows, aligned left, and at least this many points wide."""
    cells = "".join(f'<TR><TD ALIGN="LEFT">{row}</TD></TR>' for row in rows)
    return f'<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="1" WIDTH="{width}">{cells}</TABLE>>'


def large(words: str) -> str:
    return f'<FONT POINT-SIZE="20"><B>{text(words, "name")}</B></FONT>'


def _label(box: Box, moment: Moment | None) -> str:
    known = {"value": moment.values, "gradient": moment.gradients} if moment else {}
    rows = [large(box.name) + text(f" {box.caption}", "caption")]
    rows += [text(words, role, role in known and box.item not in known[role]) for role, words in box.lines]
    return table(rows)


def _ink(moment: Moment) -> str:
    return INKS["value" if moment.phase == "forward" else "gradient"]


def _add_arrows(graph: graphviz.Digraph, diagram: Diagram, moment: Moment | None) -> None:
    columns: dict[Item, int] = {}  # counted back from the result
    for source, user in reversed(diagram.arrows):
        columns[source] = max(columns.get(source, 0), columns.get(user, 0) + 1)
    names = {box.item: box.name for box in diagram.boxes}
    for source, user in diagram.arrows:
        tail, style = f"n{source.number}", {"class": f"from{source.number} to{user.number}"}
        if columns[source] - columns.get(user, 0) > _LONGEST_ARROW:
            tail += f"_{user.number}"  # repeat the name beside its user
            label = f"<{text(names[source], 'name')}>"
            graph.node(tail, label, shape="plain", **{"class": f"repeat n{source.number}"})
        elif source.op:
            style["weight"] = "4"  # keeps Z, A and J on one line
        if moment and moment.phase == "forward" and user is moment.item:
            style |= {"color": _ink(moment), "style": "bold"}
        elif moment and moment.phase == "backward" and source is moment.item and user in moment.gradients:
            style |= {"color": _ink(moment), "style": "bold,dashed", "dir": "back"}
        graph.edge(tail, f"n{user.number}", **style)
