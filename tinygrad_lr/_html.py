"""The one writer of HTML tables. Every cell is text, whatever it holds."""

from collections.abc import Sequence
from html import escape
from itertools import zip_longest

from ._text import printable

# The styles are inline, as a table may land in a notebook, a report or the stepper.
_TABLE = "border-collapse:collapse;font-variant-numeric:tabular-nums;color:inherit;font-size:1em;margin:0"
_CAPTION = "caption-side:top;text-align:left;font-weight:600;color:inherit;padding:0.25em 0"
_FIRST = "padding:0.25em 0;text-align:left"
_NUMBER = "padding:0.25em 0 0.25em 1em;text-align:right;white-space:nowrap"
_WORDS = "padding:0.25em 0 0.25em 1em;text-align:left"


def table(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    *,
    caption: str = "",
    kinds: Sequence[str] = (),
    numeric: bool = True,
) -> str:
    """A table whose first column names the rows. It scrolls where it is too wide.

    `kinds` gives each row a class, such as tl-wrong. Numbers line up on the right, and words on the left.
    """
    style = _NUMBER if numeric else _WORDS
    head = "".join(
        _element("th", heading, style if column else _FIRST, scope="col")
        for column, heading in enumerate(headings)
    )
    body = ""
    for (name, *cells), kind in zip_longest(rows, kinds):
        body += f'<tr class="tl-{escape(kind)}">' if kind else "<tr>"
        body += _element("th", name, f"{_FIRST};font-weight:normal", scope="row")
        body += "".join(_element("td", cell, style) for cell in cells) + "</tr>"
    title = _element("caption", caption, _CAPTION) if caption else ""
    # The two "ignore" classes keep notebooks from reading "$" in a name as mathematics.
    return (
        '<div class="tl-table tex2jax_ignore mathjax_ignore" style="overflow-x:auto" tabindex="0">'
        f'<table style="{_TABLE}">{title}'
        f'<thead><tr style="border-bottom:1px solid #8888">{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>"
    )


def _element(tag: str, text: str, style: str, scope: str = "") -> str:
    attributes = f' scope="{scope}"' if scope else ""
    return f'<{tag}{attributes} style="{style}">{escape(printable(text))}</{tag}>'
