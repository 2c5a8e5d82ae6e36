"""The tokenizer. Standard library only, so that the Python export can embed this file.

Text is case-folded first. Capital letters are therefore free to mark what is not literal: `<URL>`,
or `D` for a masked digit. No text can forge them.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence

from autofs.runtime.text.markup import extract_page_fields

START = "<START>"
END = "<END>"
SPACE = "<SPACE>"
NEWLINE = "<NEWLINE>"
URL = "<URL>"
EMAIL = "<EMAIL>"
NUMBER = "<NUMBER>"
ROOT_MARK = "~"
DEFAULT_CASE_FOLDING = "merge-i"
ADDRESS_MARKERS = ("@", "://", "www.")

# Five digits in a row, or seven with separators, may be someone's phone number.
LONG_NUMBER = re.compile(r"\d(?:(?:[\s().\-/\u2010-\u2015]{0,3}\d){6,}|\d{4,})")
_LONG_ZEROS = re.compile(LONG_NUMBER.pattern.replace(r"\d", "0"))
_MIN_FAST_MASK_LENGTH = 300
_DIGITS_TO_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_DIGIT = re.compile(r"\d")
# Group 1 is an e-mail address. Of a URL, only the prefix matches.
ADDRESS = re.compile(r"([\w.%+-]{1,64}@[\w-]+(?:\.[\w-]+)+)|https?://(?:www\.)?|www\.")
# These scripts put no space between an address and the words around it.
NON_ADDRESS_CHARACTER = re.compile(r"[\u2e80-\ud7ff]")
_WORD_LETTER = r"(?:[^\W_\u3040-\u30ff\u3400-\u9fff]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])"
WHOLE_URL = re.compile(r"(?:https?://|www\.)\S+")
_TOKEN = re.compile(r"w[wm]*|rr?|s")
_ASCII_TOKEN = re.compile(r"[a-zA-Z0-9]+|[!-~]")
UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")


class _CharacterClasses(dict[int, str]):
    """For `str.translate`: w is a word character, m a combining mark, s a standalone one, r a regional indicator."""

    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        if 0x1F1E6 <= code <= 0x1F1FF:
            kind = "r"
        elif category[0] == "M" or code in (0x200C, 0x200D):
            kind = "m"
        elif category[0] in "LN":
            kind = "s" if UNSPACED.match(chr(code)) else "w"
        else:
            kind = "-" if category in ("Cc", "Cf", "Cs") else "s"
        self[code] = kind
        return kind


CHARACTER_CLASSES = _CharacterClasses()


def normalize_text(text: str, case_folding: str = DEFAULT_CASE_FOLDING) -> str:
    """Return `text` in NFKC form and case-folded.

    `case_folding` decides the dotted and dotless i, which "unicode" splits by case in Turkish words.
    "merge-i" maps all four letters to i, and "turkish" keeps the dotless pair apart from the dotted pair.
    """
    if case_folding == "turkish":
        text = unicodedata.normalize("NFKC", text).replace("I", "\u0131")
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    if case_folding == "merge-i":
        text = text.replace("\u0131", "i")
    return text if case_folding == "unicode" else text.replace("i\u0307", "i")


def get_case_folding(language: str) -> str:
    """Return the `case_folding` of a new model. Turkish stems and lemmas depend on the dotless i."""
    return "turkish" if language in ("turkish", "tr") else DEFAULT_CASE_FOLDING


def is_word(token: str) -> bool:
    """Return whether `token` is a sequence of letters or digits, and so has character n-grams."""
    return CHARACTER_CLASSES[ord(token[0])] == "w"


def build_word_pattern(word: str) -> str:
    """Return a regular expression for `word`, or a phrase, between word boundaries. `*` matches any letters."""
    parts = normalize_text(word).split()
    letter = _WORD_LETTER
    starts_with_letter, ends_with_letter = (
        is_word(end) or CHARACTER_CLASSES[ord(end)] == "m" or end == "*" for end in (parts[0][0], parts[-1][-1])
    )
    body = r"\s+".join(re.escape(part).replace(r"\*", f"{letter}*" if part != "*" else r"\*") for part in parts)
    lookbehind = f"(?<!{letter})" if starts_with_letter else ""
    lookahead = f"(?!{letter})" if ends_with_letter else ""
    return lookbehind + body + lookahead


def compile_banned_pattern(pattern: str) -> re.Pattern[str]:
    """Return the regular expression for `pattern` and a space on either side. One space replaces each match."""
    return re.compile(f" ?(?:{pattern}) ?", re.IGNORECASE)


class Tokenizer:
    """Splits text into words, punctuation and placeholders, in any script.

    `split_chunks` splits a text at white space; `tokenize_chunk` then splits one chunk. Callers cache the
    second step, since chunks repeat. Each Chinese or Japanese character is a token.

    root: a word's stem or lemma. banned: regular expressions, removed from the normalized text.
    stop_words: tokens to drop. strip: any of urls, emails, numbers and punctuation.
    html: the fields to read of a web page, any of title, meta and text. case_folding: see `normalize_text`.
    """

    def __init__(
        self,
        root: Callable[[str], str],
        banned: Sequence[str] = (),
        stop_words: Sequence[str] = (),
        strip: Sequence[str] = (),
        html: Sequence[str] = (),
        case_folding: str = DEFAULT_CASE_FOLDING,
    ) -> None:
        self._root = root
        self._banned = list(map(compile_banned_pattern, banned))
        self._dropped_tokens = frozenset(stop_words) | ({EMAIL} if "emails" in strip else set())
        self._strip = frozenset(strip)
        self._html = html
        self._case_folding = case_folding
        self.keeps_all_tokens = not (self._dropped_tokens or self._strip)

    @property
    def only_lowercases_ascii(self) -> bool:
        """Whether `preprocess` changes the words of an ASCII text only by lowercasing and by masking long numbers."""
        return not (self._html or self._banned or "urls" in self._strip or self._case_folding == "turkish")

    def split_chunks(self, text: str) -> list[str]:
        """Split the preprocessed `text` at white space. A line break is a chunk of its own."""
        return self.preprocess(text).replace("\n", f" {NEWLINE} ").split()

    def preprocess(self, text: str) -> str:
        """Return `text` normalized and stripped, with banned patterns removed and long numbers masked."""
        if self._html:
            page_fields = extract_page_fields(text)
            text = " ".join(node for field in self._html for node in page_fields[field])
        text = normalize_text(text, self._case_folding)
        for pattern in self._banned:
            text = pattern.sub(" ", text)
        if "urls" in self._strip:
            text = WHOLE_URL.sub(" ", text)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return _mask_long_numbers(text).strip()

    def tokenize_chunk(self, chunk: str) -> list[str]:
        if (chunk.isalnum() and (chunk.isascii() or not UNSPACED.search(chunk))) or chunk == NEWLINE:
            tokens = [chunk]
        elif any(map(chunk.__contains__, ADDRESS_MARKERS)):
            tokens = []
            start = 0
            for address in ADDRESS.finditer(NON_ADDRESS_CHARACTER.sub(" ", chunk)):
                tokens += [*_split_tokens(chunk[start : address.start()]), EMAIL if address[1] else URL]
                start = address.end()
            tokens += _split_tokens(chunk[start:])
        else:
            tokens = _split_tokens(chunk)
        return tokens if self.keeps_all_tokens else list(filter(self._is_kept, tokens))

    def has_root(self, token: str) -> bool:
        # No stemmer covers the scripts from U+1100 on, except Latin and Greek with rare accents.
        is_stemmable = token[0] < "\u1100" or "\u1e00" <= token[0] < "\u2000"
        return is_stemmable and token[0].isalpha() and "D" not in token

    def get_root(self, token: str) -> str:
        """Return a word's stem or lemma, followed by ROOT_MARK. Any other token is its own root."""
        if not self.has_root(token):
            return token
        root = self._root(token)
        return (root if root and " " not in root else token) + ROOT_MARK

    def _is_kept(self, token: str) -> bool:
        if "numbers" in self._strip and token.replace("D", "0").isdigit():
            return False
        if "punctuation" in self._strip and unicodedata.category(token[0])[0] == "P":
            return False
        return token not in self._dropped_tokens


def _mask_long_numbers(text: str) -> str:
    if len(text) < _MIN_FAST_MASK_LENGTH or not text.isascii():
        return LONG_NUMBER.sub(lambda number: _DIGIT.sub("D", number[0]), text)
    # `re` scans for one digit several times as fast as for any.
    characters = bytearray(text, "ascii")
    for number in _LONG_ZEROS.finditer(characters.translate(_DIGITS_TO_ZEROS).decode()):
        characters[number.start() : number.end()] = number[0].replace("0", "D").encode()
    return characters.decode()


def _split_tokens(chunk: str) -> list[str]:
    if chunk.isascii():
        return _ASCII_TOKEN.findall(chunk)
    return [chunk[token.start() : token.end()] for token in _TOKEN.finditer(chunk.translate(CHARACTER_CLASSES))]
