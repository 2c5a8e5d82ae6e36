import sys
from html.parser import HTMLParser

import numpy as np
import pytest

from autofs.runtime.text.markup import extract_page_fields

FRAGMENTS = [
    *("<!DOCTYPE html>", "<?xml version='1.0'?>", "<!-- a <b> c -->", "<br/>", "<P class=x>", "</p >", "</b>", "<b>"),
    *(
        "<title>A &amp; B</title>",
        '<meta name="Keywords" content="x &gt; y">',
        "<meta content='c' name=description>",
    ),
    *('<a href="/?a=1&b=>" title=\'"\'>', "<script>if (a<b) '</p>'</script>", "<STYLE>p > a {}</STYLE>", "<hr hidden>"),
    *("word", " two words\n", "caf&eacute; &#65;&nbsp;", " 1 < 2 > 0 ", "中文", "<img\nalt = 'a > b' />"),
]


class ReferenceParser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.fields = {"title": [], "meta": [], "text": []}
        self.element = ""

    def handle_starttag(self, tag, attrs):
        if tag == "meta":
            self.fields["meta"].append(dict(attrs)["content"])
        elif tag in ("title", "script", "style"):
            self.element = tag

    def handle_endtag(self, tag):
        if tag == self.element:
            self.element = ""

    def handle_data(self, data):
        if self.element in ("", "title") and data.strip():
            self.fields[self.element or "text"].append(data.strip())


def test_extract_page_fields_matches_html_parser_on_well_formed_pages():
    rng = np.random.default_rng(0)
    for _ in range(500):
        page = "".join(rng.choice(FRAGMENTS, 12))
        parser = ReferenceParser()
        parser.feed(page)
        parser.close()
        assert extract_page_fields(page) == parser.fields, page


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("a <!-- unclosed <p> b", ["a"]),
        ("a <!--> b <!-- c --!> d", ["a", "b", "d"]),
        ("a <script> b", ["a"]),
        ("a <script src='x'/> b", ["a", "b"]),
        ("a <![if x]> b <![CDATA[c]]> d", ["a", "b", "d"]),
        ("a<b and c", ["a", "<", "b and c"]),
        ("a </> b </3> c", ["a", "b", "c"]),
        ('a <p title="b> c', ["a", "c"]),
        ("&#" + "9" * 5000 + ";", ["\ufffd"]),
        ("&#" + "0" * 5000 + "65;", ["A"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_extract_page_fields_pins_malformed_markup(page, expected):
    assert extract_page_fields(page)["text"] == expected


@pytest.mark.parametrize("fragment", ["<a ", "<a b='", "<!--", "</", "<script>", "<!"])
def test_extract_page_fields_finishes_on_unterminated_markup(fragment):
    assert len(extract_page_fields(fragment * 100_000)["text"]) <= 2


def test_tokenizer_does_not_import_html_parser(monkeypatch):
    import runpy

    monkeypatch.setitem(sys.modules, "html.parser", None)
    tokenizer_class = runpy.run_path(sys.modules["autofs.runtime.text.tokenizer"].__file__)["Tokenizer"]
    assert tokenizer_class(str, html=["text"]).split_chunks("<p>a</p>b") == ["a", "b"]
