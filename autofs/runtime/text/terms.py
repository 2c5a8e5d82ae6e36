"""How terms are spelled. Standard library only.

A term is its name:

    refund  ?  中         a word or punctuation mark
    refund~               a stem or lemma
    ref*  *fun*  *und     characters at the start of a word, anywhere in it, or at its end
    credit card           an n-gram of words, or of stems: credit~ card~
    <START> how  ? <END>  an n-gram anchored to the start or end of the text
    <NUMBER>  <DDD>       any sequence of digits; exactly three digits
    <URL>  <EMAIL>  <SPACE>  <NEWLINE>
"""

import re

from autofs.runtime.text.tokenizer import NUMBER, Tokenizer, is_word

MAX_NGRAM_TOKENS = 3
MAX_NGRAM_CHARACTERS = 6
MAX_SHAPE_DIGITS = 16
WORD_BOUNDARY = " "

_DIGITS = re.compile(r"[\dD]+")
_MARKER = re.compile(r"<(START|END|SPACE|NEWLINE|URL|EMAIL|NUMBER|D+)>|\w~(\s|$)")
_CHARACTER_NGRAM = re.compile(r"\w\*|\*\w")


def find_number_shapes(token: str) -> list[str]:
    """Return `<NUMBER>` and a digit pattern such as `<DDD>` for each digit sequence in `token`."""
    if (token.isalpha() and "D" not in token) or not is_word(token):
        return []
    lengths = map(len, _DIGITS.findall(token))
    return [name for length in lengths for name in (NUMBER, f"<{'D' * min(length, MAX_SHAPE_DIGITS)}>")]


def has_marker(name: str) -> bool:
    """Return whether `name` contains a pattern, an anchor or a root, none of which occurs literally in a text."""
    return bool(_MARKER.search(name))


def is_derived(name: str) -> bool:
    """Return whether `name` has a marker, or is a character n-gram."""
    return has_marker(name) or bool(_CHARACTER_NGRAM.search(name))


def is_within_limits(name: str) -> bool:
    """Return whether `name` is within MAX_NGRAM_TOKENS or, for a character n-gram, MAX_NGRAM_CHARACTERS."""
    if _CHARACTER_NGRAM.search(name):
        return " " not in name and len(parse_character_ngram(name) or "") <= MAX_NGRAM_CHARACTERS
    return 0 < len(name.split()) <= MAX_NGRAM_TOKENS


def is_shape(name: str) -> bool:
    """Return whether `find_number_shapes` can return `name`."""
    return name == NUMBER or name.startswith("<D")


def format_character_ngram(ngram: str) -> str:
    """Return the term for `ngram`, a substring of `WORD_BOUNDARY + word + WORD_BOUNDARY`."""
    return f"*{ngram}*".replace(f"*{WORD_BOUNDARY}", "").replace(f"{WORD_BOUNDARY}*", "")


def parse_character_ngram(name: str) -> str | None:
    """The inverse of `format_character_ngram`; None for any other kind of term."""
    if "*" not in name or name == "*" or " " in name:
        return None
    return f" {name} ".replace(" *", "").replace("* ", "")


def normalize_term(phrase: str, tokenizer: Tokenizer) -> str:
    """Return the term for `phrase`, a word or phrase as a user typed it."""
    return " ".join(token for chunk in tokenizer.split_chunks(phrase) for token in tokenizer.tokenize_chunk(chunk))
