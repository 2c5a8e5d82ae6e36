"""The keys by which texts are compared for duplicates."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from autofs.runtime.counter import TextRules
from autofs.runtime.text.tokenizer import ADDRESS_MARKERS

_ASCII_SEPARATORS_TO_SPACE = bytes(code if code > 127 or chr(code).isalnum() else ord(" ") for code in range(256))
# The lookbehind follows the first digit, because `re` scans faster for a leading character class.
_NUMBER = re.compile(rb"[0-9D](?<![a-z0-9].)[0-9D]*(?![a-z0-9D])")
_MASKED_NUMBER = re.compile(rb"DD+")
_NON_ASCII_SYMBOLS = re.compile(r"[^\x00-\x7f\w]")
_ADDRESS_SIGN = re.compile("|".join(map(re.escape, ADDRESS_MARKERS)))
_CACHED_CHUNK_COUNT = 2**16


class _SeparatorTable(dict[int, int]):
    """A `str.translate` table that replaces punctuation, white space and control characters by a space."""

    def __missing__(self, code: int) -> int:
        category = unicodedata.category(chr(code))
        self[code] = ord(" ") if category[0] in "PZ" or category in ("Cc", "Cf", "Cs") else code
        return self[code]


_SEPARATORS = _SeparatorTable()


def compute_text_keys(texts: Iterable[str], rules: TextRules | None = None) -> list[bytes]:
    """Return each text's tokens without punctuation, joined by spaces. Texts that tokenize alike have equal keys.

    A text of punctuation alone keeps it, in parentheses so that no key is empty.
    """
    tokenizer = (rules or TextRules()).build_tokenizer()

    @lru_cache(_CACHED_CHUNK_COUNT)
    def tokenize_chunk(chunk: str) -> str:
        return " ".join(tokenizer.tokenize_chunk(chunk))

    def tokenize_line(line: str) -> str:
        if tokenizer.keeps_all_tokens and not _ADDRESS_SIGN.search(line):
            return line
        return " ".join(map(tokenize_chunk, line.split()))

    def compute_key(text: str) -> bytes:
        text = tokenizer.preprocess(text)
        # Tokenizing is slow, and changes the key only where it replaces an address or drops a token.
        if not tokenizer.keeps_all_tokens or _ADDRESS_SIGN.search(text):
            text = " ".join(map(tokenize_line, text.split("\n")))
        words = text if text.isascii() else _NON_ASCII_SYMBOLS.sub(lambda match: match[0].translate(_SEPARATORS), text)
        key = b" ".join(words.encode().translate(_ASCII_SEPARATORS_TO_SPACE).split())
        if b"DD" in key:
            return _MASKED_NUMBER.sub(b"D", key)
        return key or f"({''.join(text.split())})".encode("utf-8", "replace")

    return list(map(compute_key, texts))


def mask_numbers(key: bytes) -> bytes:
    """Return `key` without spaces, and with each number replaced by 0 unless it consists mostly of numbers."""
    masked, number_count = _NUMBER.subn(b"0", key)
    masked = masked.replace(b" ", b"")
    return masked if 2 * number_count <= len(masked) else key
