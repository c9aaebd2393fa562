"""A diagram, laid out once, with the time at which each part of it becomes known."""

import copy
import math
import re
from collections.abc import Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..view.boxes import Box, Diagram
from ..view.dot import INKS, to_dot
from ..view.items import Item
from ..view.layout import render

Times = Mapping[tuple[str, Item], int]  # by phase and item

_FOR_THE_PAGE = {"viewBox", "transform", "points", "d", "x", "y", "text-anchor", "class"}
_PHASE_OF = {"value": "forward", "gradient": "backward"}
ACCENTS = {"forward": INKS["value"], "backward": INKS["gradient"], "update": INKS["remark"]}
_HEAD_LENGTH, _HEAD_WIDTH = 8, 3  # points


class Drawing:
    """Graphviz's SVG, with `data-` attributes by which the page and the slides show one step."""

    def __init__(self, diagram: Diagram, times: Times) -> None:
        self.svg = ElementTree.fromstring(render(to_dot(diagram), "svg"))
        for element in list(self.svg.iter()):
            element.tag = element.tag.partition("}")[2]
            element[:] = [child for child in element if not child.tag.endswith("title")]
        boxes = {box.number: box for box in diagram.boxes}
        for group in self.svg.iter("g"):
            if found := re.fullmatch(r"node \w+ n(\d+)", group.get("class", "")):
                _mark_box(group, boxes[int(found[1])], times)
            elif found := re.fullmatch(r"edge a(\d+)", group.get("class", "")):
                arrow = diagram.arrows[int(found[1])]
                group.set("data-forward", str(arrow.user))
                if arrow.carries_gradient:
                    group.set("data-backward", str(arrow.source))
                    _add_backward_head(group)

    def for_the_page(self) -> str:
        """Only the geometry and the classes. The page's style sheet gives the rest."""
        svg = copy.deepcopy(self.svg)
        for element in svg.iter():
            kept = [name for name in element.attrib if name in _FOR_THE_PAGE or name.startswith("data-")]
            element.attrib = {name: element.attrib[name] for name in kept}
        return _written(svg)

    def still(self, time: float = math.inf, phase: str = "", box: int = -1, widest: float = math.inf) -> str:
        """A picture of one moment, by default the end. One that is too wide is cut down around the box."""
        svg = copy.deepcopy(self.svg)
        svg.set("xmlns", "http://www.w3.org/2000/svg")
        highlight = {"stroke": ACCENTS.get(phase, ""), "stroke-width": "3"}
        for element in svg.iterfind(".//*[@data-known]"):
            if int(element.attrib["data-known"]) > time:
                if element.tag == "text":
                    element.text = ""
                else:
                    element[0].set("fill", "none")
        for group in svg.iterfind(f".//g[@data-node='{box}']"):
            for outline in group:
                if outline.tag != "text":
                    outline.attrib |= highlight
            if "repeat" not in group.attrib["class"]:
                _cut_down(svg, group, widest)
        for arrow in svg.iterfind(".//g[@data-forward]"):
            is_lit = arrow.get(f"data-{phase}") == str(box)
            hidden = "head" if is_lit and phase == "backward" else "tail"
            arrow[:] = [part for part in arrow if part.get("class", "head") != hidden or part.tag == "path"]
            for part in arrow if is_lit else ():
                part.attrib |= highlight | ({} if part.tag == "path" else {"fill": highlight["stroke"]})
        return _written(svg)


def _mark_box(group: Element, box: Box, times: Times) -> None:
    group.set("data-node", str(box.number))
    group.set("data-known", str(times["forward", box.first]))
    if "repeat" in group.attrib["class"]:
        del group.attrib["data-known"]
        return
    name, caption, *lines = group.findall("text")
    name.set("class", "name")
    caption.set("class", "caption")
    caption.set("y", name.attrib["y"])
    for text, line in zip(lines, box.lines, strict=True):
        text.set("class", line.role)
        if line.item is not None:
            # A gradient inside a fold that no step goes through is never shown.
            text.set("data-known", str(times.get((_PHASE_OF[line.role], line.item), len(times) ** 2)))


def _add_backward_head(arrow: Element) -> None:
    """A second head, at the tail, for when a gradient comes back along the arrow."""
    path, head = arrow.find("path"), arrow.find("polygon")
    if path is None or head is None:
        return
    path.attrib["d"] += f"L{head.attrib['points'].split()[1]}"  # or a gap would show where the first head was
    points = [complex(float(x), float(y)) for x, y in re.findall(r"([-\d.]+),([-\d.]+)", path.attrib["d"])]
    tip = points[0]
    along = next((point - tip for point in points if abs(point - tip) > 1), 1)
    along /= abs(along)
    corners = [tip, *(tip + along * complex(_HEAD_LENGTH, side) for side in (_HEAD_WIDTH, -_HEAD_WIDTH))]
    written = " ".join(f"{corner.real:.1f},{corner.imag:.1f}" for corner in corners)
    ElementTree.SubElement(arrow, "polygon", {"class": "tail", "points": written})


def _cut_down(svg: Element, box: Element, widest: float) -> None:
    """Keep a window around the box. It is a third as high as it is wide, as the room on a slide is."""
    _, _, width, height = map(float, svg.attrib["viewBox"].split())
    name = box.findall("text")[0]
    x, y = float(name.attrib["x"]) + 80, height + float(name.attrib["y"])  # Graphviz counts y from the bottom
    across, down = min(width, widest), min(height, widest / 3)
    left = min(max(x - across / 2, 0), width - across)
    top = min(max(y - down / 2, 0), height - down)
    svg.attrib |= {"viewBox": f"{left} {top} {across} {down}", "width": f"{across}pt", "height": f"{down}pt"}


def _written(svg: Element) -> str:
    return re.sub(r">\n+<", "><", ElementTree.tostring(svg, encoding="unicode"))
