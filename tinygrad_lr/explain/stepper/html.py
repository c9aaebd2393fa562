"""Putting the files in page/ together with a widget's data, as one piece of HTML that needs no network."""

import base64
import json
from collections.abc import Mapping
from functools import cache
from html import escape
from importlib.resources import files
from string import Template

_STYLES = {"stepper": ("widget", "stepper", "stage"), "training": ("widget", "training")}
_SCRIPTS = {
    "stepper": ("elements", "timeline", "stage", "answers", "practice", "panels", "controls", "stepper"),
    "training": ("elements", "charts", "training"),
}


def page(title: str, body: str) -> str:
    return Template(_file("page.html")).substitute(title=escape(title), body=body)


def widget(kind: str, data: Mapping[str, object], fallback: str) -> str:
    """HTML that brings its own style and script, and has no ids, so that several can share a page.

    `fallback` is the HTML that shows where scripts do not run, as on GitHub or in an untrusted notebook.
    """
    written = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return Template(_file("widget.html")).substitute(
        kind=kind,
        style="".join(_file(f"{name}.css") for name in _STYLES[kind]),
        script="\n".join(_file(f"{name}.js") for name in _SCRIPTS[kind]),
        fallback=fallback,
        # With these two gone, no name can end the script element or keep it from ending.
        data=written.replace("</", "<\\/").replace("<!", "\\u003c!"),
    )


def image(svg: str, style: str = "max-width:100%") -> str:
    encoded = base64.b64encode(svg.encode()).decode()
    return f'<img alt="A computation graph" style="{style}" src="data:image/svg+xml;base64,{encoded}">'


@cache
def _file(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text("utf-8")
