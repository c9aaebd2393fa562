"""A derivation laid out as plain text, LaTeX, Markdown or HTML."""

import re
from collections.abc import Callable
from html import escape
from importlib.resources import files
from string import Template

from ...symbolic import mathml
from ...symbolic.names import text_to_latex
from .lines import Page, Row, Sentence, as_text

_WIDEST_COLUMN = 64  # letters. After a longer formula, the reason does not line up with the others
_DOCUMENT = Template(r"""\documentclass[fleqn]{article}
\usepackage{amsmath}
\usepackage[paperwidth=${width}cm, paperheight=29.7cm, margin=1.5cm]{geometry}
$letters\allowdisplaybreaks
\pagestyle{empty}
\begin{document}
$block

$notes
\end{document}
""")


def text(page: Page, notation: str) -> str:
    """`notation` is "text" for Unicode maths, or "code" for NumPy."""
    blocks = []
    for rows in (page.definitions, *page.gradients):
        if notation == "code":  # the chain rule has no NumPy of its own
            rows = [
                row for row, after in zip(rows, [*rows[1:], None], strict=True) if not _repeats(row, after)
            ]
        blocks.append([(row, _equation(row, rows, notation)) for row in rows])
    width = max((len(x) for rows in blocks[1:] for _, x in rows if len(x) <= _WIDEST_COLUMN), default=0)
    paragraphs = [
        "\n".join(f"{x:{width}}   {as_text(row.reason, notation)}".rstrip() for row, x in rows)
        for rows in blocks
    ]
    notes = _notes(page, lambda sentence: as_text(sentence, notation))
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(notes)]))


def _repeats(row: Row, after: Row | None) -> bool:
    return after is not None and bool(row.reason) and row.right.code == after.right.code


def _equation(row: Row, rows: list[Row], notation: str) -> str:
    left = getattr(row.left, notation)
    return f"{left if _has_left(row, rows) else ' ' * len(left)} = {getattr(row.right, notation)}"


def _has_left(row: Row, rows: list[Row]) -> bool:
    """The lines of one gradient name it once."""
    return row is rows[0] or row.left != rows[0].left


def _notes(page: Page, write: Callable[[Sentence], str]) -> list[str]:
    assumed = [
        write(("Assumed, and checked on your values: ", *sentence, ".")) for sentence in page.assumptions
    ]
    return assumed + list(map(write, page.legend))


def block(page: Page) -> str:
    paragraphs = [
        " \\\\\n".join(
            f"{row.left.latex if _has_left(row, rows) else ''} &= {row.right.latex}"
            + (f" && {_latex(row.reason)}" if row.reason else "")
            for row in rows
        )
        for rows in (page.definitions, *page.gradients)
    ]
    return "\\begin{align*}\n" + " \\\\[2ex]\n".join(filter(None, paragraphs)) + "\n\\end{align*}"


def _latex(sentence: Sentence) -> str:
    return "".join(text_to_latex(x) if isinstance(x, str) else rf"{{\textstyle {x.latex}}}" for x in sentence)


def document(page: Page) -> str:
    """A whole document, on paper that is as wide as its longest line needs."""
    rows = [row for rows in (page.definitions, *page.gradients) for row in rows]
    letters = max(len(row.right.text) for row in rows) + max(len(as_text(row.reason)) for row in rows)
    notes = "\n\n".join(_notes(page, lambda sentence: f"\\noindent ${_latex(sentence)}$"))
    # pdflatex stops at a letter that its fonts lack. It gets the letter's number to show in its place.
    foreign = sorted(set(re.findall(r"[^\x00-\x7f]", block(page) + notes)) - set(_PDFLATEX_KNOWS))
    declared = "".join(rf"\DeclareUnicodeCharacter{{{ord(x):04X}}}{{[U+{ord(x):04X}]}}" for x in foreign)
    return _DOCUMENT.substitute(
        width=min(max(21, round(6 + 0.18 * letters)), 500),
        letters=rf"\ifdefined\DeclareUnicodeCharacter{declared}\fi" + "\n" if foreign else "",
        block=block(page),
        notes=notes,
    )


_PDFLATEX_KNOWS = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿßÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝ"


def markdown(page: Page, with_code: bool = True) -> str:
    parts = [f"$$\n{block(page)}\n$$", *_notes(page, _markdown)]
    if with_code:
        parts.append(f"```python\n{_numpy(page)}\n```")
    return "\n\n".join(parts) + "\n"


def _markdown(sentence: Sentence) -> str:
    return "".join(
        re.sub(r"([\\`*_\[\]<>$&])", r"\\\1", x) if isinstance(x, str) else f"${x.latex}$" for x in sentence
    )


def _numpy(page: Page) -> str:
    return "\n".join(f"{rows[-1].left.code} = {rows[-1].right.code}" for rows in page.gradients)


def html(page: Page) -> str:
    """One file that needs no network. Browsers typeset MathML themselves."""
    sections = []
    for rows in (page.definitions, *page.gradients):
        cells = []
        for row in rows:
            left = _display(row.left.latex) if _has_left(row, rows) else ""
            kind = "result" if row is rows[-1] and row.reason else "step"
            cells.append(
                f'<tr class="{kind}"><td class="left">{left}</td><td>{_display("=")}</td>'
                f'<td class="right">{_display(row.right.latex)}</td>'
                f'<td class="reason">{_html(row.reason)}</td></tr>'
            )
        sections.append("<tbody>\n" + "\n".join(cells) + "\n</tbody>")
    return Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8")).substitute(
        rows="\n".join(sections),
        notes="\n".join(f"<p>{note}</p>" for note in _notes(page, _html)),
        code=escape(_numpy(page)),
    )


def _display(latex: str) -> str:
    return mathml(latex, block=True)


def _html(sentence: Sentence) -> str:
    return "".join(escape(x) if isinstance(x, str) else mathml(x.latex) for x in sentence)
