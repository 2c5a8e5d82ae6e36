"""An HTML scanner. Standard library only.

It replaces `html.parser`, whose output on malformed markup depends on the Python version.
"""

import re
from collections.abc import Iterator
from html import unescape

START_TAG = "start"
END_TAG = "end"
TEXT = "text"

# Every alternative also ends at the end of the page, so no match backtracks and a scan takes linear time.
_MARKUP = re.compile(
    r"<!--(?:-?>|.*?(?:--[!\s]?>|\Z))"
    r"""|<(?P<slash>/?)(?P<name>[a-zA-Z][^\s/>]*)(?P<attributes>(?:[^>=]+|=\s*(?:"[^"]*"|'[^']*'|[^\s>]*))*)"""
    r"(?P<close>>|\Z)"
    r"|<[!?/][^>]*(?:>|\Z)"
    r"|(?P<text><|[^<]+)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s/=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_RAW_TEXT_END = {name: re.compile(rf"</{name}(?=[\s/>])|\Z", re.IGNORECASE) for name in ("script", "style")}
# Eight significant digits are past the last code point, and `unescape` raises on thousands of digits.
_DECIMAL_REFERENCE = re.compile(r"&#0*([0-9]{1,8})[0-9]*")


def scan_html(page: str) -> Iterator[tuple[str, str, str]]:
    """Yield (START_TAG or END_TAG, lower-case name, unparsed attributes) and (TEXT, unescaped text, "").

    Comments, declarations and the content of `script` and `style` are omitted.
    """
    offset = 0
    while match := _MARKUP.match(page, offset):
        offset = match.end()
        if match["text"]:
            yield TEXT, _unescape_text(match["text"]), ""
        elif match["close"]:
            name = match["name"].lower()
            yield END_TAG if match["slash"] else START_TAG, name, match["attributes"]
            if match["slash"]:
                continue
            if match["attributes"].endswith("/"):
                yield END_TAG, name, ""
            elif name in _RAW_TEXT_END:
                offset = next(_RAW_TEXT_END[name].finditer(page, offset)).start()
        elif match["name"]:
            # A tag that never closes is plain text, as in "x<y".
            yield TEXT, "<", ""
            yield TEXT, _unescape_text(match[0][1:]), ""


def extract_page_fields(page: str) -> dict[str, list[str]]:
    """Return the text nodes of a page's `title`, its `meta` description and keywords, and its other `text`."""
    fields: dict[str, list[str]] = {"title": [], "meta": [], "text": []}
    current_field = "text"
    for kind, value, attribute_source in scan_html(page):
        if kind == TEXT:
            if value.strip():
                fields[current_field].append(value.strip())
        elif value in ("title", *_RAW_TEXT_END):
            current_field = "title" if (kind, value) == (START_TAG, "title") else "text"
        elif (kind, value) == (START_TAG, "meta"):
            attributes = {name.lower(): "".join(values) for name, *values in _ATTRIBUTE.findall(attribute_source)}
            if attributes.get("name", "").lower() in ("description", "keywords"):
                fields["meta"].append(_unescape_text(attributes.get("content", "")))
    return fields


def _unescape_text(text: str) -> str:
    return unescape(_DECIMAL_REFERENCE.sub(r"&#\1", text)) if "&" in text else text
