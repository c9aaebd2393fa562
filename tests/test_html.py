from xml.etree import ElementTree

from tinygrad_lr._html import table


def test_every_cell_stays_text():
    written = table(["<a>", "&"], [["</th>", "<b>\n"], ["x", "1"]], caption="<i>", kinds=['"><u>'])
    parsed = ElementTree.fromstring(written)
    assert list(parsed.itertext()) == ["<i>", "<a>", "&", "</th>", "<b>\\n", "x", "1"]
    assert [row.get("class") for row in parsed.iterfind(".//tbody/tr")] == ['tl-"><u>', None]
