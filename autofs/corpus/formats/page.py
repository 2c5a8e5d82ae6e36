"""The visible text of an HTML page.

`markup.extract_page_fields` cannot be reused here: it ends a word at every tag, and saved models depend on that.
"""

import re

from autofs.runtime.text.markup import TEXT, scan_html

_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_HTML_START = re.compile(r"\s*<(!doctype html|html[\s>])", re.IGNORECASE)
_INLINE_TAG = re.compile("a|abbr|b|big|code|em|font|i|mark|s|small|span|strong|sub|sup|tt|u|wbr")


def is_html(suffix: str, content: str) -> bool:
    return suffix in _HTML_SUFFIXES or bool(_HTML_START.match(content))


def extract_visible_text(html: str) -> str:
    """Return the rendered text of `html`, with one line per block element."""
    fragments = []
    for kind, value, _ in scan_html(html):
        if kind == TEXT:
            fragments.append(value.replace("\n", " "))
        elif not _INLINE_TAG.fullmatch(value):
            fragments.append("\n")
    lines = (" ".join(line.split()) for line in "".join(fragments).split("\n"))
    return "\n".join(filter(None, lines))
